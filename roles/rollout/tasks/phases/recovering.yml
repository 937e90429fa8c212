---
- name: Drain again, in case the new release was given traffic
  ansible.builtin.import_tasks: ../drain_again.yml

- name: Stop a group's head first
  ansible.builtin.import_tasks: ../group/stop_head.yml
  vars:
    __rollout_running: "{{ rollout_target }}"

- name: Activate the last proved release
  ansible.builtin.import_tasks: ../activate.yml
  vars:
    __rollout_release: "{{ __rollout_begun.fallback }}"

- name: Start the hand-started servers again
  inferfleet_switch:
    step: bring_back
    run: "{{ __rollout_run }}"
  when: rollout_outcome.brings_back
