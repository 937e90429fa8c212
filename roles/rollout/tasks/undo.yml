---
- name: Survey
  ansible.builtin.import_tasks: survey.yml

- name: Choose the rollout to undo  # noqa: run-once[task]
  ansible.builtin.set_fact:
    rollout_to_undo: "{{ __rollout_surveys.values() | list | inferfleet_undo_target(__rollout_settings.undo) }}"
  run_once: true

- name: Roll back in waves
  ansible.builtin.import_tasks: roll.yml
  vars:
    __rollout_preparation: stage_undo.yml
