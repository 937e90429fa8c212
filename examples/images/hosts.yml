---
# Three vendors' images. Each host has its driver already, and needs no toolkit. See docs/containers.md.
# Put the saved images in artifacts/ beside this file, and replace each sha256 and the registry's name.
inference:
  children:
    bi100_nodes:
      hosts:
        bi100-01.example.invalid:
      vars:
        # From `docker save`. The host's driver must be of the image's CoreX release.
        driver_version: 3.2.3
        engine_image:
          src: bi100-3.2.3-llm-infer.tar
          sha256: "0000000000000000000000000000000000000000000000000000000000000000"
        # Iluvatar's guides use --privileged. Whether vLLM needs it is not confirmed, so try without it first.
        engine_privileged: false
        patch_bundles: [model-head-size]
        serve_deployments:
          qwen-bi100:
            model: /models/Qwen2.5-32B-Instruct
            devices: 4
            args: {dtype: half, enforce-eager: true, max-model-len: 32768}
            env: {VLLM_ATTENTION_BACKEND: XFORMERS}

    ascend_nodes:
      hosts:
        npu-01.example.invalid:
      vars:
        # vllm-ascend has an image for each chip. Save it with `--platform linux/arm64` for a Kunpeng host.
        engine_image:
          src: vllm-ascend-arm64.tar
          sha256: "0000000000000000000000000000000000000000000000000000000000000000"
        serve_deployments:
          qwen-npu:
            model: /models/Qwen3-32B
            devices: 4
            args: {max-model-len: 32768}

    nvidia_nodes:
      hosts:
        h100-01.example.invalid:
      vars:
        # The host needs nvidia-container-toolkit and its CDI file.
        engine_image: registry.example.invalid/vllm/vllm-openai:v0.11.0
        # engine_registry_login: {username: fleet, password: "{{ vault_registry_password }}"}
        serve_deployments:
          qwen-h100:
            model: /models/Qwen3-32B
            devices: 2
