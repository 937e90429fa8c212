---
- name: Require every gateway
  ansible.builtin.import_tasks: require_gateways.yml

- name: Undrain the host on the site's own balancer
  ansible.builtin.include_tasks: "{{ __rollout_settings.undrain_tasks }}"
  vars:
    rollout_endpoints: "{{ __rollout_taken_over | combine(__rollout_release.endpoints | default({})) }}"
  when: __rollout_settings.undrain_tasks is not none and rollout_endpoints | length > 0
