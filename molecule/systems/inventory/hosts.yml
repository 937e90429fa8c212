---
inference:
  vars:
    lab_shares: [tiny-model]
    lab_artifacts: [standin-0.32.0, python-3.10, python-3.12]
    engine_packages:
      - {wheel: "{{ lab_files['standin-0.32.0'].src }}", deps: false}
    serve_deployments:
      tiny: {model: /opt/lab/tiny-model, port: 8000}
  hosts:
    bullseye:
      lab_system: debian11
      ansible_pipelining: false
    trixie:
      lab_system: debian13
    python36:
      lab_system: debian11-without-python
      lab_shares: [tiny-model, python36]
      lab_ports: [8000]
      engine_base_python: "3.10"
    no-python:
      lab_system: debian11-without-python
      engine_base_python: "3.12"
      ansible_pipelining: false

gateways:
  hosts:
    trixie:
      lab_ports: [8080]
      gateway_port: 8080

lab_hosts:
  hosts:
    old-gateway:
      lab_system: debian11-without-python
      lab_route_out: true

all:
  vars:
    host_python_archives:
      "3.10": "{{ lab_files['python-3.10'] }}"
      "3.12": "{{ lab_files['python-3.12'] }}"
    rollout_bake_seconds: 1
