---
- name: Undrain the earlier release
  vars:
    __rollout_release: "{{ __rollout_begun.fallback }}"
  block:
    - name: Undrain it on the gateways
      ansible.builtin.import_tasks: ../gateways_undrain.yml

    - name: Require every gateway, and undrain the site's own balancer
      ansible.builtin.import_tasks: ../end_undrain.yml

    - name: Record that the earlier release stays
      inferfleet_switch:
        step: finish
        run: "{{ __rollout_run }}"
        release: "{{ __rollout_release.id | default(omit) }}"
        event: "{{ __rollout_event }}"
