---
# The demo's hosts, with a key, and one of them over paramiko.
inference:
  hosts:
    cpu:
      ansible_connection: paramiko_ssh
  vars:
    rollout_bake_seconds: 1
    serve_api_key: lab-key-0123456789
