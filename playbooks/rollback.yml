---
# Undoes the last rollout, or the one in rollout_undo. Hosts keep all that this needs.
- name: Check the inventory
  ansible.builtin.import_playbook: parts/check_inventory.yml
  vars:
    __inferfleet_needs_release: false

- name: Undo a rollout
  hosts: inference
  become: true
  gather_facts: false
  tasks:
    - name: Roll back in waves
      ansible.builtin.import_role:
        name: rollout
        tasks_from: undo
        rolespec_validate: false

- name: Summarise the run
  ansible.builtin.import_playbook: parts/summary.yml

- name: Prove the fleet as a client sees it
  ansible.builtin.import_playbook: parts/prove_fleet.yml
