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

- name: Find the hosts that have a release which failed on any host  # noqa: run-once[task]
  ansible.builtin.set_fact:
    __rollout_recalls: "{{ ansible_play_hosts_all | inferfleet_recalls(hostvars) }}"
  run_once: true

- name: Roll those hosts back
  ansible.builtin.include_tasks: qualify/recall.yml
  when: __rollout_recalls | length > 0
