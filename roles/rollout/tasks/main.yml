---
- name: Survey
  ansible.builtin.import_tasks: survey.yml

- name: Skip a host that matches the inventory
  ansible.builtin.meta: end_host
  when: rollout_survey | inferfleet_needs_nothing(inventory_hostname, hostvars, __rollout_unrouted)

- name: Stage, then switch in waves
  ansible.builtin.include_tasks: roll.yml
  vars:
    __rollout_preparation: stage.yml
