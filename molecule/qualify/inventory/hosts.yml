---
# Three stand-in replicas behind real HAProxy. The bake has its default length.
gateways:
  hosts:
    gateway:
      lab_ports: [8080]

inference:
  hosts:
    cpu-[1:3]:
  vars:
    lab_ports: [8000]
    lab_artifacts: [standin-0.32.0]
    lab_shares: [tiny-model]
    engine_packages: [{wheel: "{{ lab_files['standin-0.32.0'].src }}", deps: false}]
    serve_deployments:
      tiny:
        model: /opt/lab/tiny-model
        stop_timeout: 5
        qualify: "{{ test_qualify | default({}) }}"
        probes:
          - {prompt: "What is the capital of France?", expect: Paris}

all:
  vars:
    serve_api_key: 'lab-key-"$%s\-0123456789'
    gateway_api_key: "{{ serve_api_key }}"
