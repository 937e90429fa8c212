---
# Changes nothing, and fails each host that is not as the inventory says.
- name: Check the inventory
  ansible.builtin.import_playbook: parts/check_inventory.yml

# One play, because Ansible ends a playbook when all hosts of a play have failed.
- name: Verify the fleet
  hosts: "{{ ['inference', 'gateways'] if 'gateways' in groups else 'inference' }}"
  become: true
  gather_facts: false
  vars:
    __inferfleet_summary: true
  tasks:
    - name: Survey the host
      inferfleet_survey:
        identity: "{{ inferfleet_desired.identity }}"
      register: verify_survey
      when: "'inference' in group_names and not inferfleet_desired.rollout.away"

    - name: Verify HAProxy and its routes
      ansible.builtin.import_role:
        name: gateway
        tasks_from: verify
        rolespec_validate: false
      when: "'gateways' in group_names"

    - name: Ask through each gateway
      ansible.builtin.import_role:
        name: gateway
        tasks_from: prove_fleet
        rolespec_validate: false

    - name: Require that nothing has drifted
      ansible.builtin.fail:
        msg: "{{ verify_survey.findings | map(attribute='text') | join('\n') }}"
      when: not verify_survey.converged | default(true)
