---
- name: Find the release to roll back to
  inferfleet_undo:
    rollout: "{{ rollout_to_undo.rollout }}"
    inputs: "{{ rollout_to_undo.inputs }}"
    keep_keys: "{{ __rollout_gateways | map('extract', hostvars) | map('inferfleet_gateway_keys') is any }}"
  register: __rollout_rollback

- name: Note the change
  ansible.builtin.set_fact:
    rollout_change: "{{ rollout_survey | inferfleet_change('undo', previous=__rollout_rollback.release) }}"
    rollout_target: "{{ __rollout_rollback.release }}"
  changed_when: ansible_check_mode
  when: __rollout_rollback.release | length > 0
