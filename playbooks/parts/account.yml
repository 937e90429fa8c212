---
- name: Summarise the run, under this playbook's released name
  ansible.builtin.import_playbook: summary.yml
