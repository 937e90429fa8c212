---
# Six stand-in engines of two vendors behind real HAProxy.
gateways:
  hosts:
    gateway:
      lab_ports: [8080]

inference:
  children:
    bi100_nodes:
      hosts:
        bi100-[1:3]:
      vars:
        lab_pci: [{vendor: "1e3e", device: "0001", class: "120000", count: 2}]
        lab_artifacts: [corex-3.2.3]
        lab_shares:
          - tiny-model
          - {name: standin-0.6.3+corex.3.2.3, at: /opt/lab/corex-vllm}
          - {name: kernel-headers, at: /lib/modules}
        driver_version: 3.2.3
        driver_installer: "{{ lab_files['corex-3.2.3'] }}"
        driver_build_packages: []
        engine_python: /usr/bin/python3
    cpu_nodes:
      hosts:
        cpu-[1:3]:
      vars:
        lab_artifacts: [standin-0.32.0]
        lab_shares: [tiny-model]
        engine_packages: [{wheel: "{{ lab_files['standin-0.32.0'].src }}", deps: false}]
  vars:
    lab_ports: [8000]
    serve_deployments:
      tiny:
        model: /opt/lab/tiny-model
        host: "{{ test_host | default('0.0.0.0') }}"
        args: "{{ test_args | default({}) }}"
        stop_timeout: 5
        liveness: {prompt: Hello, path: /v1/completions, max_tokens: 1, max_seconds: 5}
        probes:
          - {prompt: "What is the capital of France?", expect: Paris}

all:
  vars:
    rollout_bake_seconds: 1
    # Each switch of the 0.6.3 stand-in would wait a minute for its port. The scenario `faults` does that.
    lab_time_wait: false
    serve_api_key: 'lab-key-"$%s\-0123456789'
    gateway_api_key: "{{ serve_api_key }}"
