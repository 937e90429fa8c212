---
# Between them, these set every variable of a release that the released version has. `cases.py` makes their files.
defaults:
  engine_python: /usr/bin/python3
  serve_deployments:
    chat: {model: /models/chat}

installers:
  accelerator_vendor: nvidia
  accelerator_device_ids: ["10DE:2330"]
  driver_version: "580.95.05"
  driver_toolkit_version: "12.8"
  driver_installer: {src: driver.run, sha256: &sum "abababababababababababababababababababababababababababababababab"}
  driver_extra_installers:
    toolkit: {src: "https://user:pass@files.invalid/cuda.run?signed=1", sha256: *sum, referer: "https://files.invalid"}
  driver_installer_flags: {driver: [--no-drm]}
  driver_flavor: open
  driver_build_packages: [gcc, make]
  driver_kernel: 6.8.0-1
  driver_modules: [nvidia, nvidia_uvm]
  driver_modules_signed: true
  driver_reboot: true
  driver_reboot_timeout: 100
  driver_install_timeout: 200
  driver_health_timeout: 30
  driver_health_memory_percent: 20
  engine_base_python: /usr/bin/python3.11
  engine_platform: {python: "3.11", machine: x86_64, glibc: "2.36"}
  engine_system_packages: [libnuma1]
  engine_packages:
    - torch==2.8.0
    - wheels/vllm-0.6.3-py3-none-any.whl
    - {requirements: requirements.txt, index_url: "https://user:pass@index.invalid/simple"}
    - {requirements: ["ray[default]>=2"], extra_index_url: "https://more.invalid/simple", without: [Some_Dependency]}
    - {wheel: wheels, deps: false}
    - {wheel: "https://files.invalid/plugin-1.0-py3-none-any.whl", sha256: *sum}
    - {git: "https://git.invalid/plugin.git", commit: &commit cdcdcdcdcdcdcdcdcdcdcdcdcdcdcdcdcdcdcdcd, env: {JOBS: 4}}
    - {source: "https://files.invalid/kernels.tar.gz", sha256: *sum}
    - {installer: driver.run, sha256: *sum, args: [--quiet], env: {MODE: venv}}
  patch_bundles: [every-step]
  patch_search_paths: [/opt/vendor]
  patch_exclude_paths: [/opt/vendor/old]
  patch_original_wheels: [wheels/vllm-0.6.3-py3-none-any.whl]
  serve_user: vllm
  serve_env: {HF_TOKEN: 'golden-"$token`\', LD_LIBRARY_PATH: /opt/site/lib, GREETING: '100% "quoted" $HOME'}
  serve_api_key: golden-key
  serve_address: node1.invalid
  serve_watchdog_seconds: 120
  serve_metrics_folder: /var/lib/metrics
  serve_metrics_drift_seconds: 60
  serve_takeover: true
  serve_deployments:
    chat:
      model:
        hub: org/chat
        revision: *commit
        provider: modelscope
        endpoint: https://mirror.invalid/
        include: ["*.safetensors"]
      host: 192.0.2.1
      devices: [2, 3]
      args:
        max_model_len: 4096
        enforce-eager: true
        served-model-name: [chat, org/chat]
        lora-modules: [sql=/adapters/sql]
        hf-overrides: {rope_theta: 1000000}
      env: {OMP_NUM_THREADS: 4, PYTHONPATH: /opt/site/python}
      api_key: golden-chat-key
      entrypoint: api_server
      probes:
        - {prompt: 法国的首都是哪里？, expect: 巴黎, reject: ["!!!"], matches: ".+", max_tokens: 8, max_seconds: 10}
        - {path: /v1/embeddings, request: {input: Hello}, fields: {object: list}}
      liveness: {prompt: Ping}
      forbid_log: [falling back]
      min_ready: 2
      start_timeout: 600
      stop_timeout: 30
      systemd: {Nice: 5}
    folder: {model: {src: model}, port: 8001, devices: 1, entrypoint: serve}
    hub: {model: {hub: org/small, revision: main}, port: 8002}

span_worker:
  driver_version: 580
  driver_packages: [nvidia-open=580.95.05-1]
  driver_repository: https://packages.invalid/cuda/
  driver_repository_key: https://packages.invalid/cuda/key.pub
  engine_packages: [vllm==0.11.0]
  serve_span_address: 192.0.2.1
  serve_deployments:
    large: {model: /models/large, devices: 2, span: {hosts: [node2, node1]}}

span_ray:
  engine_python: /opt/vendor/bin/python3
  engine_packages: [ray==2.40.0]
  serve_span_address: 192.0.2.1
  serve_watchdog_seconds: 0
  serve_deployments:
    large:
      model: /models/large
      args: {tensor-parallel-size: 4}
      span: {hosts: [node1, node2], backend: ray, port: 6379, firewall: false}
