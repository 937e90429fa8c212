---
- name: Check that the host may change
  ansible.builtin.import_tasks: ../refuse.yml

- name: Stage the change
  ansible.builtin.include_tasks: "{{ __rollout_preparation }}"
