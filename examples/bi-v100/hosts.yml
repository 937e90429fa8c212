---
# BI-V100 hosts without internet: CoreX's own vLLM, with a newer transformers ahead of it.
# Put the files in artifacts/ beside this one, and replace each sha256. See docs/hosts.md.
inference:
  children:
    bi100_nodes:
      hosts:
        bi100-01.example.invalid:
        bi100-02.example.invalid:
      vars:
        accelerator_vendor: iluvatar
        driver_version: 3.2.3
        driver_installer:
          src: corex-installer-linux64-3.2.3_x86_64_10.2.run
          sha256: "0000000000000000000000000000000000000000000000000000000000000000"

        # CoreX 3.2 is built for Python 3.10, and keeps torch and vllm in its own prefix.
        # Whether its installer also brings them and their dependencies is not confirmed. If your hosts have those
        # in /usr/local/lib/python3.10/site-packages, name /usr/local/bin/python3.10: Ubuntu's does not look there.
        engine_python: /usr/bin/python3.10
        engine_platform: {python: "3.10", machine: x86_64, glibc: "2.35"}
        engine_packages:
          - transformers==4.55.3

        # Add the bundle of your model here. This one adds its head size to vLLM's lists.
        patch_bundles: [model-head-size]

        serve_deployments:
          qwen:
            model: {src: Qwen2.5-32B-Instruct}
            devices: 4
            args:
              dtype: half
              enforce-eager: true
              max-model-len: 32768
              gpu-memory-utilization: 0.95
              disable-frontend-multiprocessing: true
            env:
              VLLM_ATTENTION_BACKEND: XFORMERS
              VLLM_ENGINE_ITERATION_TIMEOUT_S: "3600"
              ENABLE_CUSTOM_IPC: "1"
            probes: [{prompt: "What is the capital of France?", expect: Paris}]
