---
# Does what remove.yml does. A host that cannot be reached is only taken off the gateways.
- name: Check the inventory
  ansible.builtin.import_playbook: parts/check_inventory.yml
  vars:
    __inferfleet_needs_release: false

- name: Retire the hosts
  hosts: inference
  become: true
  gather_facts: false
  tasks:
    - name: Retire the hosts in waves
      ansible.builtin.import_role:
        name: rollout
        tasks_from: retire
        rolespec_validate: false

- name: Summarise the run
  ansible.builtin.import_playbook: parts/summary.yml
