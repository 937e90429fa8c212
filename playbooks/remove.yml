---
# Drains the hosts, removes their units and restores the original files. Drivers stay.
- name: Check the inventory
  ansible.builtin.import_playbook: parts/check_inventory.yml
  vars:
    __inferfleet_needs_release: false

- name: Remove the deployments
  hosts: inference
  become: true
  gather_facts: false
  tasks:
    - name: Remove in waves
      ansible.builtin.import_role:
        name: rollout
        tasks_from: remove
        rolespec_validate: false

- name: Summarise the run
  ansible.builtin.import_playbook: parts/summary.yml
