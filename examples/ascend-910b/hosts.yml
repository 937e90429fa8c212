---
# Ascend 910B hosts on aarch64, without internet. CANN, torch, torch-npu, vLLM and vllm-ascend move as one set.
# Put the files in artifacts/ beside this one, and replace each sha256. See docs/hosts.md.
inference:
  children:
    ascend_nodes:
      hosts:
        ascend-01.example.invalid:
        ascend-02.example.invalid:
      vars:
        accelerator_vendor: ascend
        driver_version: 25.2.0  # Take the one that Huawei pairs with this CANN.
        driver_toolkit_version: 8.5.0
        driver_installer:
          src: Ascend-hdk-910b-npu-driver_25.2.0_linux-aarch64.run
          sha256: "0000000000000000000000000000000000000000000000000000000000000000"
        driver_extra_installers:
          firmware:
            src: Ascend-hdk-910b-npu-firmware.run
            sha256: "0000000000000000000000000000000000000000000000000000000000000000"
          toolkit:
            src: Ascend-cann-toolkit_8.5.0_linux-aarch64.run
            sha256: "0000000000000000000000000000000000000000000000000000000000000000"
          kernels:
            src: Ascend-cann-910b-ops_8.5.0_linux-aarch64.run
            sha256: "0000000000000000000000000000000000000000000000000000000000000000"
          nnal:
            src: Ascend-cann-nnal_8.5.0_linux-aarch64.run
            sha256: "0000000000000000000000000000000000000000000000000000000000000000"

        engine_base_python: /usr/bin/python3.11
        engine_platform: {python: "3.11", machine: aarch64, glibc: "2.34"}
        engine_packages:
          - torch==2.8.0
          - torch-npu==2.8.0.post2
          # What vLLM needs to build and to run. Its wheels would bring CUDA's torch.
          - requirements: ["setuptools>=77,<81", setuptools-scm, wheel, jinja2]
          - requirements: vllm-0.13.0/requirements/common.txt
          - source: vllm-0.13.0.tar.gz
            sha256: 4ad43db45fef37114b550d03a4f423fb3fa3a31d8bc09ee810ef8b9cdcd4b5fe
            env: {VLLM_TARGET_DEVICE: empty}
          # arctic-inference has no wheel. To have it, add a source entry.
          - {requirements: [vllm-ascend==0.13.0], without: [arctic-inference]}

        serve_deployments:
          qwen:
            model: /models/Qwen3-32B
            devices: 4
            args: {max-model-len: 32768}
            probes: [{prompt: "What is the capital of France? /no_think", expect: Paris}]
