---
# Two replicas of one model, each a stand-in engine across two hosts. The second is too old for --nnodes.
gateways:
  hosts:
    gateway:
      lab_ports: [8080]

inference:
  children:
    group_a:
      hosts:
        a[1:2]:
      vars:
        test_span: {hosts: "{{ groups.group_a }}"}
        lab_artifacts: [standin-0.32.0]
        engine_packages: [{wheel: "{{ lab_files['standin-0.32.0'].src }}", deps: false}]
    group_b:
      hosts:
        b[1:2]:
      vars:
        test_span: {hosts: "{{ groups.group_b }}"}
        lab_artifacts: [standin-0.6.3]
        engine_packages:
          - ray==2.40.0
          - {wheel: "{{ lab_files['standin-0.6.3'].src }}", deps: false}
  vars:
    lab_shares: [tiny-model]
    serve_watchdog_seconds: 60
    serve_deployments:
      tiny:
        model: /opt/lab/tiny-model
        span: "{{ test_span }}"
        env: "{{ test_env[inventory_hostname] | default({}) }}"
        forbid_log: [falling back]
        stop_timeout: 5
        liveness: {prompt: Hello, path: /v1/completions, max_tokens: 1, max_seconds: 10}
        probes:
          - {prompt: "What is the capital of France?", expect: Paris}

all:
  vars:
    rollout_bake_seconds: 1
    # Each switch of the 0.6.3 stand-in would wait a minute for its port. The scenario `faults` does that.
    lab_time_wait: false
    serve_api_key: lab-key-0123456789
