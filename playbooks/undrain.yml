---
# Lifts the drains that an operator has set.
- name: Check the inventory
  ansible.builtin.import_playbook: parts/check_inventory.yml
  vars:
    __inferfleet_needs_release: false

- name: Undrain the hosts
  hosts: inference
  become: true
  gather_facts: false
  tasks:
    - name: Undrain the hosts in waves
      ansible.builtin.import_role:
        name: rollout
        tasks_from: operate
        rolespec_validate: false
      vars:
        __rollout_goal: undrain

- name: Summarise the run
  ansible.builtin.import_playbook: parts/summary.yml

- name: Prove the fleet as a client sees it
  ansible.builtin.import_playbook: parts/prove_fleet.yml
