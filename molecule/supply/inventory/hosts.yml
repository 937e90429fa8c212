---
inference:
  hosts:
    # A venv for an older Python than the controller's, and a model from Hugging Face.
    built:
      ansible_python_interpreter: /opt/lab/python38/bin/python3
      lab_shares: [python38]
      lab_artifacts: [standin-0.6.3]
      engine_base_python: /opt/lab/python38/bin/python3
      engine_platform: {python: "3.8", machine: x86_64, glibc: "2.28"}
      engine_packages:
        - {wheel: "{{ lab_files['standin-0.6.3'].src }}", deps: false}
        # It needs importlib-metadata only before Python 3.10, and MarkupSafe is compiled.
        - flask==3.0.3
      serve_deployments:
        chat:
          model:
            hub: HuggingFaceTB/SmolLM2-135M-Instruct
            revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac
    # A package ahead of an adopted engine, for a platform that the host is asked about.
    adopted:
      lab_shares: [{name: standin-0.6.3, at: /usr/local/lib/python3.11/dist-packages}]
      lab_artifacts: [tiny-model]
      # For Debian's mirror alone: the tests take away python3-venv.
      lab_route_out: true
      engine_python: /usr/bin/python3
      engine_packages: [requests==2.32.3]
      serve_deployments:
        chat:
          model: "{{ lab_files['tiny-model'] }}"
  vars:
    rollout_allow_downtime: true

all:
  vars:
    rollout_bake_seconds: 1
