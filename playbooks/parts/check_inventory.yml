---
- name: Check that the run has a host
  hosts: "{{ 'all' | inferfleet_whole_plays(__inferfleet_tags | default([]) + inferfleet_own_tags | default([])) }}"
  tags: [always]
  gather_facts: false
  tasks:
    # Ansible's own process evaluates this, so each later fork finds the filter and test plugins loaded.
    - name: Continue if the run has a host of the fleet
      ansible.builtin.meta: end_play
      when: ansible_play_hosts_all | intersect(groups.get('inference', []) + groups.get('gateways', [])) is truthy

    # Ansible would skip every play and exit 0.
    - name: Require a host of the fleet  # noqa: run-once[task]
      ansible.builtin.fail:
        msg: No host of this run is in the group inference or gateways. Make their groups children of inference.
      run_once: true

- name: Check the inventory
  hosts: "{{ ['inference', 'gateways'] if 'gateways' in groups else 'inference' }}"
  tags: [always]
  gather_facts: false
  # One host's mistake stops the run before any host is touched.
  any_errors_fatal: true
  tasks:
    - name: Check the variables and compile the desired state
      inferfleet_desired:
        release: "{{ __inferfleet_needs_release | default(true) }}"
      register: inferfleet_desired
