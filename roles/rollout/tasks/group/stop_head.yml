---
# Its requests need the workers until they end.
- name: Let the head's requests finish, and stop it before its workers
  inferfleet_switch:
    step: stop
    run: "{{ __rollout_run }}"
    deployments: "{{ rollout_change.stops }}"
    drain_timeout: "{{ __rollout_drain_seconds }}"
  when: __rollout_running.span is defined and __rollout_running.endpoints | length > 0
