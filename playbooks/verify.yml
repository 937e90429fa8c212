---
# Changes nothing, and fails each host that is not as the inventory says.
- name: Check the inventory
  ansible.builtin.import_playbook: parts/check_inventory.yml

- name: Verify the inference hosts
  hosts: inference
  become: true
  gather_facts: false
  vars:
    __inferfleet_summary: true
  tasks:
    - name: Survey the host
      inferfleet_survey:
        identity: "{{ inferfleet_desired.identity }}"
      register: verify_survey

    - name: Require that nothing has drifted
      ansible.builtin.fail:
        msg: "{{ verify_survey.findings | map(attribute='text') | join('\n') }}"
      when: not verify_survey.converged

- name: Verify the gateways
  hosts: "{{ 'gateways' if 'gateways' in groups else '!all' }}"
  become: true
  gather_facts: false
  tasks:
    - name: Verify HAProxy and its routes
      ansible.builtin.import_role:
        name: gateway
        tasks_from: verify
        rolespec_validate: false
