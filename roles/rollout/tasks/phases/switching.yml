---
- name: Stop a group's head first
  ansible.builtin.import_tasks: ../group/stop_head.yml
  vars:
    __rollout_running: "{{ rollout_survey.installed }}"

- name: Change the driver
  ansible.builtin.include_tasks: ../change_driver.yml
  when: rollout_change.driver

- name: Activate the release
  ansible.builtin.import_tasks: ../activate.yml
  vars:
    __rollout_release: "{{ rollout_target }}"
