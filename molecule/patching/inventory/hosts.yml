---
# Each host serves the stand-in engine, and also holds the official 0.6.3 tree under two names.
inference:
  hosts:
    current:
    oldest:
      ansible_python_interpreter: /opt/lab/python38/bin/python3.8
  vars:
    lab_ports: [8000]
    lab_shares:
      - python38
      - tiny-model
      - {name: standin-0.6.3+corex.3.2.3, at: /usr/local/lib/python3.11/dist-packages}
      - {name: vllm-0.6.3, at: /opt/vendor/lib64}

    engine_python: /usr/bin/python3
    patch_bundles: ["{{ lab_build }}/patching/full-shape", answer]
    patch_search_paths: [/opt/vendor]
    rollout_allow_downtime: true
    serve_deployments:
      tiny:
        model: /opt/lab/tiny-model
        probes: [{prompt: "Which kernels?", expect: Build}]

all:
  vars:
    rollout_bake_seconds: 1
