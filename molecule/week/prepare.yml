---
- name: Configure the runtime
  ansible.builtin.import_playbook: ../lab/runtimes.yml
