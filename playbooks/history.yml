---
# Changes nothing. It skips the inventory's checks, so that it works when the inventory is wrong.
- name: Show each host's history
  hosts: inference
  tags: [always]
  become: true
  gather_facts: false
  pre_tasks:
    - name: Skip a host that is away
      ansible.builtin.meta: end_host
      when: rollout_away | default(false) | bool
  roles:
    - history
