---
- name: Unlock a drained host, so that the next run need not wait
  inferfleet_switch:
    step: abandon
    run: "{{ __rollout_run }}"
    event: "{{ __rollout_event }}"
  when: rollout_outcome.state == 'drained'

- name: End the lease
  inferfleet_lease:
    state: released
    host: "{{ inventory_hostname }}"
    run: "{{ __rollout_run }}"
  delegate_to: "{{ __rollout_claim.coordinator | default(inventory_hostname) }}"
  when: __rollout_claim | length > 0
