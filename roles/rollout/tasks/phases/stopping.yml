---
- name: Stop the servers that failed their proofs
  inferfleet_switch:
    step: stop
    run: "{{ __rollout_run }}"
    deployments: "{{ rollout_change.stops }}"
    drain_timeout: 0
