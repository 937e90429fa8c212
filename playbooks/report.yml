---
# Changes no host. It writes fleet.html and fleet.json into report_folder, by default build/report beside the inventory.
- name: Check the inventory
  ansible.builtin.import_playbook: parts/check_inventory.yml

- name: Report on the fleet
  hosts: "{{ ['inference', 'gateways'] if 'gateways' in groups else 'inference' }}"
  become: true
  gather_facts: false
  tasks:
    - name: Survey each host, and write the report
      ansible.builtin.import_role:
        name: report
        rolespec_validate: false
