---
- name: Drain a release that was given traffic
  ansible.builtin.include_tasks: ../drain_again.yml
  when: rollout_outcome.has_served is defined

- name: Stop the servers that failed their proofs
  inferfleet_switch:
    step: stop
    run: "{{ __rollout_run }}"
    deployments: "{{ rollout_change.stops }}"
    drain_timeout: "{{ __rollout_drain_seconds if rollout_outcome.has_served is defined else 0 }}"
