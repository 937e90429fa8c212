---
# Two stand-in replicas behind real HAProxy. The released version reads this too, so it uses no later variable.
gateways:
  hosts:
    gateway:
      lab_ports: [8080]

inference:
  hosts:
    adopted:
      lab_shares:
        - tiny-model
        - {name: standin-0.32.0, at: /usr/local/lib/python3.11/dist-packages}
      engine_python: /usr/bin/python3
    built:
      lab_artifacts: [standin-0.32.0]
      lab_shares: [tiny-model]
      engine_packages: [{wheel: "{{ lab_files['standin-0.32.0'].src }}", deps: false}]
  vars:
    lab_ports: [8000]
    serve_deployments:
      tiny:
        model: /opt/lab/tiny-model
        stop_timeout: 5
        probes:
          - {prompt: "What is the capital of France?", expect: Paris}

all:
  vars:
    serve_api_key: 'lab-key-"$%s\-0123456789'
    gateway_api_key: "{{ serve_api_key }}"
