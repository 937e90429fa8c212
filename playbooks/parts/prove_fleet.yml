---
- name: Prove the fleet as a client sees it
  hosts: "{{ ['gateways', 'inference'] if groups.get('gateways') and not ansible_check_mode else '!all' }}"
  become: true
  gather_facts: false
  tasks:
    - name: Ask through each gateway
      ansible.builtin.import_role:
        name: gateway
        tasks_from: prove_fleet
        rolespec_validate: false
