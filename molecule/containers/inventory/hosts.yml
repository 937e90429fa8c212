---
# One model on real docker, on real podman and in a venv, behind real HAProxy. The cards and the engine are stand-ins.
gateways:
  hosts:
    gateway:
      lab_ports: [8080]

inference:
  children:
    container_nodes:
      hosts:
        docker:
          lab_pci: [{vendor: "1e3e", device: "0001", class: "120000", count: 2}]
          lab_artifacts: [corex-3.2.3, image-corex, image-cann, image-bare, image-arm64, standin-0.32.0]
          lab_packages: [docker.io, docker-registry, apache2-utils]
          driver_version: 3.2.3
          driver_installer: "{{ lab_files['corex-3.2.3'] }}"
          engine_image: "{{ lab_files['image-corex'] }}"
        podman:
          # It has no runtime, and no CANN.
          lab_pci: [{vendor: "19e5", device: "d802", class: "120000", count: 2}]
          lab_artifacts: [ascend-driver-24.1.0]
          driver_version: 24.1.0
          driver_installer: "{{ lab_files['ascend-driver-24.1.0'] }}"
          engine_image: "docker:5000/vendor/cann:{{ test_tag | default(1) }}"
          engine_registry_login: {username: lab, password: 'registry-pass-"$%s'}
      vars:
        lab_shares: [tiny-model, {name: kernel-headers, at: /lib/modules}]
        driver_build_packages: []
        test_devices: [1]
  hosts:
    plain:
      lab_shares: [tiny-model]
      lab_packages: [docker.io]
      engine_image: "{{ lab_files['image-cann'] if test_plain_has_image | default(false) else none }}"
      engine_packages: "{{ [] if engine_image else [{'wheel': lab_files['standin-0.32.0'].src, 'deps': false}] }}"
  vars:
    lab_containers: true
    lab_route_out: true
    lab_time_wait: false
    lab_ports: [8000]
    serve_deployments:
      tiny:
        model: /opt/lab/tiny-model
        devices: "{{ test_devices | default(none) }}"
        stop_timeout: 5
        probes:
          - {prompt: "What is the capital of France?", expect: Paris}

all:
  vars:
    rollout_bake_seconds: 1
    serve_api_key: 'lab-key-"$%s\-0123456789'
    serve_env: {SITE_TOKEN: lab-key-of-the-site-0123456789}
    gateway_api_key: "{{ serve_api_key }}"
