---
# Real vLLM on the CPU, in an image that prepare.yml builds.
inference:
  hosts:
    docker:
  vars:
    lab_containers: true
    lab_route_out: true
    lab_packages: [docker.io]
    lab_ports: [8000]
    lab_artifacts: [image-bare]
    lab_shares: [smollm2, vllm-deps, corex-vllm]

    engine_image: vendor.invalid/vllm:0.32.0
    # The image links to its 2 GB of dependencies, which would take minutes to copy into it.
    engine_container_options: ["--volume=/opt/lab/vllm-deps:/opt/lab/vllm-deps:ro"]
    patch_bundles: [demo-signature]
    serve_api_key: lab-key-0123456789
    serve_env: "{{ lab_vllm_env }}"
    serve_deployments:
      smollm2:
        model: /opt/lab/smollm2
        args: "{{ lab_vllm_args | combine({'dtype': 'float32'}) }}"
        probes:
          - {prompt: "What is the capital of France?", expect: Paris, max_tokens: 16}
