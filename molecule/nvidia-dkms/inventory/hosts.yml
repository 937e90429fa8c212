---
inference:
  hosts:
    a100:
      lab_pci: [{vendor: "10de", device: "20b0", class: "030200"}]
      lab_route_out: true
      driver_version: 535
      driver_repository: ""
      driver_packages: [nvidia-kernel-dkms, nvidia-smi, libcuda1]
      engine_python: /usr/bin/python3

all:
  vars:
    rollout_bake_seconds: 1
