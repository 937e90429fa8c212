---
- name: Read the servers' lines
  inferfleet_logs:
    deployment: "{{ logs_deployment | default(omit) }}"
    minutes: "{{ logs_minutes }}"
    pattern: "{{ logs_filter | default(omit) }}"
    most: "{{ logs_lines }}"
  register: logs_found

- name: Show the lines  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: >-
      {{ ansible_play_hosts
      | inferfleet_listing(hostvars, 'logs', deployment=logs_deployment | default(none), most=logs_lines | int) }}
  run_once: true
