---
# Only starts the hosts. The tests write a user's inventory for them.
gateways:
  hosts:
    gateway:
      lab_ports: [8080]

inference:
  hosts:
    first:
      lab_shares:
        - tiny-model
        - {name: standin-0.6.3+corex.3.2.3, at: /opt/lab/corex-vllm}
        - {name: kernel-headers, at: /lib/modules}
    second:
      lab_shares: [tiny-model, {name: kernel-headers, at: /lib/modules}]
  vars:
    lab_pci: [{vendor: "1e3e", device: "0001", class: "120000", count: 1}]
    lab_artifacts: [corex-3.2.3, standin-0.32.0]
    lab_ports: [8000]
    lab_time_wait: false

all:
  vars:
    rollout_bake_seconds: 1
