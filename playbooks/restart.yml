---
# Drains, restarts and proves the servers of the release that each host has.
- name: Check the inventory
  ansible.builtin.import_playbook: parts/check_inventory.yml
  vars:
    __inferfleet_needs_release: false

- name: Restart the servers
  hosts: inference
  become: true
  gather_facts: false
  tasks:
    - name: Restart the servers in waves
      ansible.builtin.import_role:
        name: rollout
        tasks_from: operate
        rolespec_validate: false
      vars:
        __rollout_goal: restart

- name: Summarise the run
  ansible.builtin.import_playbook: parts/summary.yml

- name: Prove the fleet as a client sees it
  ansible.builtin.import_playbook: parts/prove_fleet.yml
