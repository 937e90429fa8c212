---
- name: Drain the host on the gateways
  ansible.builtin.import_tasks: ../gateways_drain.yml

- name: Require every gateway
  ansible.builtin.import_tasks: ../require_gateways.yml

- name: Drain the host on the site's own balancer
  ansible.builtin.include_tasks: "{{ __rollout_settings.drain_tasks }}"
  vars:
    rollout_endpoints: >-
      {{ __rollout_taken_over | combine(rollout_survey.installed.endpoints | default({}))
      | dict2items | selectattr('key', 'in', rollout_change.stops) | items2dict }}
  when:
    - __rollout_settings.drain_tasks is not none and rollout_change.stops | length > 0
    # A group's worker has no endpoint, so it would never be undrained.
    - rollout_endpoints | length > 0 or rollout_change.endpoints | length > 0

- name: Require that the whole group is drained
  ansible.builtin.include_tasks: ../group/barrier.yml
  vars:
    __rollout_barrier:
      point: drained
      hosts: "{{ rollout_change.group.hosts }}"
  when: rollout_change.group is defined
