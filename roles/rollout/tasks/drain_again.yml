---
- name: Drain the host on the gateways
  ansible.builtin.import_tasks: gateways_drain.yml

- name: Drain the new release on the site's own balancer
  ansible.builtin.include_tasks: "{{ __rollout_settings.drain_tasks }}"
  vars:
    rollout_endpoints: "{{ rollout_target.endpoints | dict2items | selectattr('key', 'in', rollout_change.stops) | items2dict }}"
  when: rollout_outcome.has_served is defined and __rollout_settings.drain_tasks is not none and rollout_endpoints | length > 0
