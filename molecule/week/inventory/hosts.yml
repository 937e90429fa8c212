---
# Three stand-in replicas behind real HAProxy, one of them in real podman.
gateways:
  hosts:
    gateway:
      lab_ports: [8080]

inference:
  hosts:
    cpu-[1:2]:
      lab_artifacts: [standin-0.32.0, tiny-model]
      engine_packages: [{wheel: "{{ lab_files['standin-0.32.0'].src }}", deps: false}]
    boxed:
      lab_artifacts: [image-cann, tiny-model]
      lab_containers: true
      lab_route_out: true
      engine_image: "{{ lab_files['image-cann'] }}"
  vars:
    lab_ports: [8000]
    rollout_away: "{{ inventory_hostname in test_away | default([]) }}"
    serve_deployments:
      tiny:
        model: "{{ lab_files['tiny-model'] }}"
        state: "{{ 'stopped' if inventory_hostname in test_stopped | default([]) else 'serving' }}"
        stop_timeout: 5
        probes:
          - {prompt: "What is the capital of France?", expect: Paris}

all:
  vars:
    rollout_bake_seconds: 1
    serve_api_keys: "{{ test_keys | default([test_first_key]) }}"
    gateway_api_keys: "{{ serve_api_keys }}"
    test_first_key: 'lab-key-"$%s\-0123456789'
