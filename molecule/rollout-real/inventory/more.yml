---
# The demo's two real servers, behind a gateway.
gateways:
  hosts:
    gateway:
      lab_ports: [8080]

all:
  vars:
    rollout_bake_seconds: 10
    serve_api_key: lab-key-0123456789
