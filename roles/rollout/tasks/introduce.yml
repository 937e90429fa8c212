---
- name: Register hosts, under this entry point's released name
  ansible.builtin.import_tasks: register_hosts.yml
