---
gateways:
  vars:
    gateway_api_key: lab-gateway-key
    lab_shares: [standin-0.32.0, tiny-model]
  hosts:
    bare:
      lab_route_out: true
      gateway_tls_certificate: "{{ lab_build }}/gateway-tls.pem"
      gateway_tls_key: "{{ lab_build }}/gateway-tls.pem"
      lab_url: https://127.0.0.1:8080
    shared:
      lab_url: http://127.0.0.1:8080

all:
  vars:
    rollout_bake_seconds: 1
