---
- name: Let requests finish, and measure the old release
  inferfleet_qualify:
    step: baseline
    run: "{{ __rollout_run }}"
    settings: "{{ inferfleet_desired.qualify | to_json }}"
    deployments: "{{ rollout_change.stops }}"
    drain_timeout: "{{ __rollout_settings.drain_timeout }}"
  register: __rollout_baseline

- name: Require that the whole group is measured
  ansible.builtin.include_tasks: ../group/barrier.yml
  vars:
    __rollout_barrier:
      point: measured
      hosts: "{{ rollout_change.group.hosts }}"
  when: rollout_change.group is defined
