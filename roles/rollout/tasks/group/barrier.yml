---
# Ansible runs a wave's hosts task by task, and a block's rescue only after the block. So by the second task here,
# a member that has not left the same mark has failed or is lost. Failing too takes this one into the same rescue.
- name: Mark how far this member has come
  ansible.builtin.set_fact:
    rollout_mark:
      # The phase tells going back from going forward.
      point: "{{ __rollout_barrier.point }}, {{ rollout_outcome.phase }}"
      span: "{{ __rollout_barrier.span | default({}) }}"

- name: Require that the whole group has come as far
  ansible.builtin.fail:
    msg: "{{ __rollout_group_fault }}"
  vars:
    __rollout_group_fault: >-
      {{ inventory_hostname | inferfleet_group_fault(__rollout_barrier.hosts, hostvars, ansible_play_hosts) }}
  when: __rollout_group_fault | length > 0
