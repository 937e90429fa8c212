---
# One stand-in engine, which the tests break in several ways.
inference:
  hosts:
    node:
      lab_shares: [tiny-model, {name: standin-0.32.0, at: /usr/local/lib/python3.11/dist-packages}]
      engine_python: /usr/bin/python3
      rollout_allow_downtime: true
      serve_api_key: lab-key-0123456789
      serve_env: {HF_TOKEN: lab-key-of-the-hub}
      serve_deployments:
        tiny:
          model: /opt/lab/tiny-model
          stop_timeout: 2
          probes:
            - {prompt: "What is the capital of France?", expect: Paris, max_seconds: 10}

all:
  vars:
    rollout_bake_seconds: 1
