---
- name: Undrain the host on each gateway, which must see it healthy
  inferfleet_gateway:
    state: serving
    host: "{{ inventory_hostname }}"
    address: "{{ __rollout_release.address | default(omit) }}"
    endpoints: "{{ __rollout_release.endpoints | default({}) }}"
    stays_away: >-
      {{ __rollout_was_away and not (rollout_change.goal == 'release' and rollout_outcome.phase == 'undraining') }}
  delegate_to: "{{ item }}"
  loop: "{{ __rollout_gateways }}"
  ignore_unreachable: true
  register: __rollout_gateway_calls
