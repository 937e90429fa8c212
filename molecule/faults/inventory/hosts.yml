---
# Four adopted stand-in engines behind real HAProxy. Only `old` has to wait for its port, as vLLM 0.6.3 does.
gateways:
  hosts:
    gateway:
      lab_ports: [8080]

inference:
  hosts:
    n1:
      test_version: 0.32.0
    n2:
    n3:
    old:
      lab_time_wait: true
  vars:
    test_version: 0.6.3+corex.3.2.3
    lab_time_wait: false
    lab_ports: [8000]
    lab_shares:
      - tiny-model
      - {name: "standin-{{ test_version }}", at: /usr/local/lib/python3.11/dist-packages}
    engine_python: /usr/bin/python3
    rollout_min_ready: 2
    serve_deployments:
      tiny: "{{ test_deployment | combine(test_change | default({})) }}"
    test_deployment:
      model: /opt/lab/tiny-model
      stop_timeout: 5
      # Its releases are slow on purpose.
      qualify: {skip: true}
      liveness: {prompt: Hello, path: /v1/completions, max_tokens: 1, max_seconds: 3}
      probes:
        - {prompt: "What is the capital of France?", expect: Paris}

all:
  vars:
    rollout_bake_seconds: 1
    serve_api_key: 'lab-key-"$%s\-0123456789'
    gateway_api_key: "{{ serve_api_key }}"
