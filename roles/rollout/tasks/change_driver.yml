---
- name: Stop the servers for the driver
  inferfleet_switch:
    step: stop
    run: "{{ __rollout_run }}"
    deployments: "{{ rollout_change.stops }}"
    drain_timeout: "{{ __rollout_drain_seconds }}"
    for_driver: true

- name: Switch the driver
  ansible.builtin.import_role:
    name: driver
    tasks_from: switch
    rolespec_validate: false

- name: Build the release on it
  ansible.builtin.import_tasks: build.yml

- name: Note the release
  ansible.builtin.set_fact:
    rollout_target: "{{ serve_staged.release }}"
