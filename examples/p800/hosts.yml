---
# P800 hosts without internet: upstream vLLM and vllm-kunlun, in the order of the plugin's installation guide.
# Put the files in artifacts/ beside this one, and replace each sha256. See docs/hosts.md.
inference:
  children:
    kunlun_nodes:
      hosts:
        p800-01.example.invalid:
        p800-02.example.invalid:
      vars:
        accelerator_vendor: kunlun
        driver_version: 5.0.21.26
        driver_installer:
          src: xre-Linux-x86_64-5.0.21.26.run
          sha256: "0000000000000000000000000000000000000000000000000000000000000000"

        engine_base_python: /usr/bin/python3.10
        engine_platform: {python: "3.10", machine: x86_64, glibc: "2.35"}
        engine_system_packages: [python3.10-dev, g++, libnuma1]
        engine_packages:
          # Stock torch first: Kunlunxin's installer builds on it. Name PyTorch's CUDA 11.8 index, or your mirror of it.
          - requirements: [torch==2.5.1+cu118, torchvision==0.20.1+cu118, torchaudio==2.5.1+cu118]
            extra_index_url: https://mirror.example.invalid/pytorch/cu118
          - {requirements: [vllm==0.11.0], without: [torch, torchvision, torchaudio, xformers]}
          # The plugin's own pins then replace some of those.
          - requirements: vLLM-Kunlun/requirements.txt
          - wheel
          - git: vLLM-Kunlun  # A clone, or the repository's URL.
            commit: 010378776898e316801203b67277333103be0edc
          - installer: xpytorch-cp310-torch251-ubuntu2004-x64.run
            sha256: "0000000000000000000000000000000000000000000000000000000000000000"
          # The operator wheels of this release: xtorch_ops (later kunlun_ops), xspeedgate_ops and Kunlunxin's triton.
          - {wheel: kunlun-wheels, deps: false}

        # The guide's copies over torch and vllm, and the check of the plugin's import hook.
        patch_bundles: [kunlun-0.11]

        serve_deployments:
          qwen:
            model: {hub: Qwen/Qwen3-32B, provider: modelscope, revision: master}  # Better, a commit.
            devices: 1
            entrypoint: api_server
            args:
              dtype: float16
              block-size: 128
              max-model-len: 32768
              gpu-memory-utilization: 0.9
              distributed-executor-backend: mp
              no-enable-prefix-caching: true
              no-enable-chunked-prefill: true
            probes: [{prompt: "What is the capital of France? /no_think", expect: Paris}]
