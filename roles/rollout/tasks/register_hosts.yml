---
# A new gateway must learn of the hosts that `-l` or a tag leaves out of this run.
- name: Skip a gateway that knows every host outside this run
  ansible.builtin.meta: end_role
  when: __rollout_unregistered | length == 0

- name: Survey the hosts outside this run
  inferfleet_survey:
  delegate_to: "{{ item }}"
  loop: "{{ __rollout_unregistered }}"
  # Such a host is registered by the next run that reaches it.
  ignore_unreachable: true
  register: __rollout_outside

- name: Register them on the gateway
  inferfleet_gateway:
    state: registered
    hosts: "{{ dict(__rollout_found | map(attribute='item') | zip(__rollout_found)) | inferfleet_registry }}"
  vars:
    __rollout_found: "{{ __rollout_outside.results }}"
