---
# A goal that leaves the host's release as it is.
- name: Survey
  ansible.builtin.import_tasks: survey.yml

- name: Act in waves
  ansible.builtin.import_tasks: roll.yml
  vars:
    __rollout_preparation: stage_operation.yml
