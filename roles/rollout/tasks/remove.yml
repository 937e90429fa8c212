---
- name: Survey
  ansible.builtin.import_tasks: survey.yml

- name: Skip a host that has nothing to remove
  ansible.builtin.meta: end_host
  when: not (rollout_survey.installed or rollout_survey.switch or rollout_survey.unrecorded)

- name: Remove in waves
  ansible.builtin.import_tasks: roll.yml
  vars:
    __rollout_preparation: stage_removal.yml
