---
- name: Require every gateway, and undrain the site's own balancer
  ansible.builtin.import_tasks: ../end_undrain.yml
  vars:
    __rollout_release: "{{ rollout_target }}"
