---
# The stand-in engine: two deployments on one host with cards, and a bare host for a hand-started server.
inference:
  hosts:
    gpu:
      lab_pci: [{vendor: "1e3e", device: "0001", class: "120000", count: 4}]
      lab_artifacts: [corex-3.2.3]
      lab_shares:
        - tiny-model
        - {name: standin-0.6.3+corex.3.2.3, at: /opt/lab/corex-vllm}
        - {name: kernel-headers, at: /lib/modules}
      driver_version: 3.2.3
      driver_installer: "{{ lab_files['corex-3.2.3'] }}"
      driver_build_packages: []
      patch_bundles: ["{{ inventory_dir }}/../bundle"]
      rollout_allow_downtime: true
      serve_api_key: 'lab-key-"$HOME%n\-`id`'
      serve_env:
        ODD_TEXT: "50% of $HOME's \"模型\" \\n ; ${x}"
        HF_TOKEN: hf_lab_secret
      serve_deployments: >-
        {{ test_deployments | combine(test_change | default({}), recursive=true)
        | dict2items | rejectattr('key', '==', test_dropped | default('')) | items2dict }}
      test_deployments:
        left:
          model: /opt/lab/tiny-model
          port: 8000
          devices: 2
          args: {chat-template: !unsafe "{{ a }} 100% $HOME \"模型\"\n\\ ;", max_model_len: 512, enforce-eager: true}
          stop_timeout: 2
          liveness: {prompt: Hello, path: /v1/completions, max_tokens: 1, max_seconds: 2}
        right:
          model: /opt/lab/tiny-model
          port: 8001
          devices: [0]
          stop_timeout: 2
    manual:
      lab_shares: [tiny-model, {name: standin-0.32.0, at: /usr/local/lib/python3.11/dist-packages}]
  vars:
    engine_python: /usr/bin/python3
    lab_ports: [8000]

all:
  vars:
    rollout_bake_seconds: 1
