---
- name: Set or lift the operator's drain on each gateway
  inferfleet_gateway:
    state: "{{ 'held' if rollout_change.goal == 'drain' else 'unheld' }}"
    host: "{{ inventory_hostname }}"
    owner: "{{ __rollout_run.owner }}"
    reason: "{{ __rollout_settings.reason }}"
  delegate_to: "{{ item }}"
  loop: "{{ __rollout_gateways }}"
  ignore_unreachable: true
  register: __rollout_gateway_calls

- name: Require every gateway
  ansible.builtin.import_tasks: ../require_gateways.yml

- name: Wait for the open requests
  inferfleet_switch:
    step: wait
    run: "{{ __rollout_run }}"
    deployments: "{{ rollout_change.stops }}"
    drain_timeout: "{{ __rollout_settings.drain_timeout }}"
    event: "{{ __rollout_event if __rollout_gateway_calls is changed else omit }}"
