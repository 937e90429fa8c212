---
- name: Wait for a lease that keeps the minimum of replicas
  inferfleet_lease:
    state: claimed
    host: "{{ inventory_hostname }}"
    run: "{{ __rollout_run }}"
    wanted: "{{ __rollout_claim.wanted }}"
  delegate_to: "{{ __rollout_claim.coordinator | default(inventory_hostname) }}"
  register: __rollout_lease
  until: __rollout_lease is failed or __rollout_lease.granted
  retries: "{{ [__rollout_settings.wait_timeout // 5, 1] | max }}"
  delay: 5
  when: __rollout_claim | length > 0

- name: Lock the host for this run
  inferfleet_switch:
    step: begin
    run: "{{ __rollout_run }}"
    revision: "{{ rollout_survey.revision }}"
    rollout: "{{ rollout_plan.name if rollout_change.is_new else omit }}"
  register: __rollout_begun
  when: rollout_change.goal not in ['drain', 'undrain']
