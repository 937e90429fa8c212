---
- name: Install HAProxy from the system's mirror
  ansible.builtin.package:
    name: haproxy
    state: present
    update_cache: true
  environment:
    NEEDRESTART_SUSPEND: "1"

- name: Set up the gateway with the new HAProxy
  ansible.builtin.import_tasks: set_up.yml

- name: Make sure that the package brought the program
  ansible.builtin.assert:
    that: gateway_setup.installed
    fail_msg: The package haproxy is installed, but its program is gone. Reinstall the package.
    quiet: true
