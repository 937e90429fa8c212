---
# Removes nothing that the inventory or a rollback needs. With --check it says what it would free.
- name: Check the inventory
  ansible.builtin.import_playbook: parts/check_inventory.yml

- name: Prune the caches
  hosts: inference
  become: true
  gather_facts: false
  roles:
    - prune
