---
# Keeps the gateways' traffic from the hosts until undrain.yml, and waits for their open requests.
- name: Check the inventory
  ansible.builtin.import_playbook: parts/check_inventory.yml
  vars:
    __inferfleet_needs_release: false

- name: Drain the hosts
  hosts: inference
  become: true
  gather_facts: false
  tasks:
    - name: Drain the hosts in waves
      ansible.builtin.import_role:
        name: rollout
        tasks_from: operate
        rolespec_validate: false
      vars:
        __rollout_goal: drain

- name: Summarise the run
  ansible.builtin.import_playbook: parts/summary.yml
