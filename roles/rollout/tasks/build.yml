---
- name: Load the driver
  ansible.builtin.import_role:
    name: driver
    tasks_from: runtime
    rolespec_validate: false

- name: Stage the engine
  ansible.builtin.import_role:
    name: engine
    rolespec_validate: false

- name: Plan the deployments
  ansible.builtin.import_role:
    name: serve
    tasks_from: plan
    rolespec_validate: false

- name: Stage the patches
  ansible.builtin.import_role:
    name: patch
    rolespec_validate: false

- name: Stage the units
  ansible.builtin.import_role:
    name: serve
    rolespec_validate: false

- name: Run the preflight checks
  ansible.builtin.import_role:
    name: preflight
    rolespec_validate: false
