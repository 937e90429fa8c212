---
# Fills the controller's cache with all that site.yml would fetch. See docs/hosts.md.
- name: Check the inventory
  ansible.builtin.import_playbook: parts/check_inventory.yml
  vars:
    __inferfleet_tags: [controller]

- name: Fill the cache
  hosts: inference
  gather_facts: false
  tasks:
    - name: Fetch and check the installers, packages and models
      inferfleet_cache:
        desired: "{{ inferfleet_desired }}"
      register: cache_stock

    - name: Fetch the controller's own packages  # noqa: run-once[task]
      inferfleet_cache:
        controller: "{{ cache_controller_platform | default({}) }}"
      run_once: true
      tags: [controller]

    - name: Say what to carry in
      ansible.builtin.debug:
        msg:
          cache: "{{ cache_stock.folder }}, of which this host needs {{ cache_stock.mebibytes }} MiB"
          also: "{{ cache_stock.outside }}"
