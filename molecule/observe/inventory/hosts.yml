---
# Three stand-in engines behind real HAProxy, watched by Debian's Prometheus. The tests make the names true.
lab_hosts:
  hosts:
    prometheus:
      lab_route_out: true
      lab_ports: [9090]
      test_package: prometheus

gateways:
  hosts:
    gateway:
      gateway_metrics_clients: ["{{ lab_record.hosts.prometheus.address }}"]

inference:
  children:
    bi100_nodes:
      hosts:
        good:
        drifted:
          lab_route_out: true
          test_package: prometheus-node-exporter
          test_args: {seed: 7}
          patch_bundles: "{{ test_bundles | default([]) }}"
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
        stopped:
      vars:
        lab_artifacts: [standin-0.32.0]
        lab_shares: [tiny-model]
        engine_packages: [{wheel: "{{ lab_files['standin-0.32.0'].src }}", deps: false}]
  vars:
    serve_watchdog_seconds: 20
    serve_metrics_drift_seconds: 10
    serve_deployments:
      tiny:
        model: /opt/lab/tiny-model
        args: "{{ test_args | default({}) }}"
        stop_timeout: 5

all:
  vars:
    rollout_bake_seconds: 1
    # Each switch of the 0.6.3 stand-in would wait a minute for its port. The scenario `faults` does that.
    lab_time_wait: false
    serve_api_key: lab-observe-key
    gateway_api_key: "{{ serve_api_key }}"
