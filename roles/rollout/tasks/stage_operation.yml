---
- name: Note the change
  ansible.builtin.set_fact:
    rollout_change: "{{ __rollout_operation.change }}"
    rollout_target: "{{ __rollout_operation.target }}"
  vars:
    __rollout_operation: >-
      {{ rollout_survey
      | inferfleet_operation(__rollout_goal, __rollout_settings, __rollout_gateways,
      __rollout_surveys.values() | list if __rollout_settings.deployments else []) }}
  changed_when: ansible_check_mode and rollout_change is not none
