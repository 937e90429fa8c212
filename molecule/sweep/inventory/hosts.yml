---
# Three replicas with all that inferfleet can bring: a driver, a built engine, a delivered model and a bundle.
gateways:
  hosts:
    gateway:
      lab_ports: [8080]

inference:
  hosts:
    deleted:
    emptied:
    truncated:
  vars:
    lab_ports: [8000]
    lab_pci: [{vendor: "1e3e", device: "0001", class: "120000", count: 1}]
    lab_artifacts: [corex-3.2.3, standin-0.32.0, tiny-model]
    lab_shares: [{name: kernel-headers, at: /lib/modules}]
    driver_version: 3.2.3
    driver_installer: "{{ lab_files['corex-3.2.3'] }}"
    driver_build_packages: []
    engine_packages: [{wheel: "{{ lab_files['standin-0.32.0'].src }}", deps: false}]
    serve_deployments:
      tiny:
        model: "{{ lab_files['tiny-model'] }}"
        stop_timeout: 5

all:
  vars:
    rollout_bake_seconds: 1
    serve_api_key: 'lab-key-"$%s\-0123456789'
    gateway_api_key: "{{ serve_api_key }}"
