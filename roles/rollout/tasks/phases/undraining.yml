---
- name: Undrain the new release on the gateways
  ansible.builtin.import_tasks: ../gateways_undrain.yml
  vars:
    __rollout_release: "{{ rollout_target }}"

- name: Require that the whole group serves
  ansible.builtin.include_tasks: ../group/barrier.yml
  vars:
    __rollout_barrier:
      point: serving
      hosts: "{{ rollout_change.group.hosts }}"
  when: rollout_change.group is defined
