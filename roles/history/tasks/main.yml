---
- name: Read the host's history
  inferfleet_history:
  register: history_found

- name: Show the histories  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ ansible_play_hosts | inferfleet_listing(hostvars, 'history', most=history_events | int) }}"
  run_once: true
