---
- name: Prune the controller's cache, if the run knows what every host needs  # noqa: run-once[task]
  inferfleet_prune:
    hosts: "{{ groups.inference }}"
    keep_days: "{{ prune_keep_days }}"
  run_once: true
  when: groups.inference | difference(ansible_play_hosts_all) | length == 0
  register: __prune_controller

- name: Say what that frees  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: >-
      {{ 'The controller is not pruned under -l.' if __prune_controller is skipped else
      ['controller'] | inferfleet_listing({'controller': {'prune_found': __prune_controller}}, 'prune', dry=ansible_check_mode) }}
  run_once: true

- name: Skip a host that is away
  ansible.builtin.meta: end_host
  when: inferfleet_desired.rollout.away

- name: Prune the host
  inferfleet_prune:
    inputs: "{{ inferfleet_desired.identity.inputs }}"
  register: prune_found

- name: Say what the hosts free  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ ansible_play_hosts | inferfleet_listing(hostvars, 'prune', dry=ansible_check_mode) }}"
  run_once: true
