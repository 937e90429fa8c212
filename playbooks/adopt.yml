---
# Changes no host. It writes a draft for each one into adopt_folder, by default build/adopted beside the inventory.
- name: Draft inventory from hand-started servers
  hosts: inference
  tags: [always]
  gather_facts: false
  vars:
    __adopt_folder: "{{ adopt_folder | default(inventory_dir | dirname ~ '/build/adopted') }}"
  tasks:
    - name: Find the servers
      inferfleet_server_info:
        bundle_folder: "{{ __adopt_folder }}"
      become: true
      register: __adopt_found

    - name: Write the draft
      when: __adopt_found.variables | length > 0
      delegate_to: localhost
      vars:
        ansible_become: false
      block:
        - name: Create the folder
          ansible.builtin.file:
            path: "{{ __adopt_folder }}"
            state: directory
            mode: "0755"

        - name: Write the host's variables
          ansible.builtin.copy:
            content: "{{ __adopt_found.variables | inferfleet_draft }}"
            dest: "{{ __adopt_folder }}/{{ inventory_hostname }}.yml"
            mode: "0644"
            backup: true

    - name: Say what comes next
      ansible.builtin.debug:
        msg: >-
          {{ 'Review ' ~ __adopt_folder ~ '/' ~ inventory_hostname ~ '.yml, move it to host_vars/, '
          ~ 'and run site.yml with -e serve_takeover=true.'
          if __adopt_found.variables else 'No hand-started vLLM server runs on this host, or in its docker or podman.' }}
