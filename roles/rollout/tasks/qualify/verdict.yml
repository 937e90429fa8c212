---
- name: Note what is wrong with the release
  ansible.builtin.set_fact:
    __rollout_fault: "{{ __rollout_found }}"

# Going back begins only when the other canaries of this wave have baked.
- name: Drain the canary on the gateways at once
  ansible.builtin.include_tasks: "{{ role_path }}/tasks/gateways_drain.yml"
  when: >-
    rollout_outcome.has_served is defined and rollout_change.group.hosts | default([inventory_hostname])
    | map('extract', hostvars) | map(attribute='__rollout_fault', default='') | select | length > 0

- name: Refuse the release
  ansible.builtin.fail:
    msg: "{{ __rollout_fault }}"
  when: __rollout_fault | length > 0

- name: Require that the whole group has passed
  ansible.builtin.include_tasks: "{{ role_path }}/tasks/group/barrier.yml"
  vars:
    __rollout_barrier:
      point: "passed {{ __rollout_round | default('its checks') }}"
      hosts: "{{ rollout_change.group.hosts }}"
  when: rollout_change.group is defined
