---
- name: Refuse a change that the host may not have
  ansible.builtin.fail:
    msg: "{{ __rollout_refusals | join('\n') }}"
  vars:
    __rollout_refusals: >-
      {{ rollout_survey | inferfleet_refusals(inferfleet_desired, groups.inference | difference(ansible_play_hosts_all),
      upgrade_only=__rollout_upgrade_only | default(false), driver_pending=__rollout_driver_pending | default(false),
      staged=__rollout_staged | default(none), accepts_changes=engine_accept_changes | default(false) | bool) }}
  when: __rollout_refusals | length > 0
