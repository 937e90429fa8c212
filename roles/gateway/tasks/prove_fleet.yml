---
- name: Send a client's request for each model through each gateway  # noqa: run-once[task]
  inferfleet_fleet_proof:
  delegate_to: "{{ item }}"
  loop: "{{ groups.get('gateways', []) | difference(__gateway_failed_hosts) | sort }}"
  vars:
    __inferfleet_blames_gateways: true
    __gateway_failed_hosts: "{{ ansible_play_hosts_all | difference(ansible_play_hosts) }}"
  run_once: true
  ignore_unreachable: true
  # A failure here would count against every host.
  failed_when: false
  register: __gateway_proofs

# The first host stands in for a gateway that is outside the run. The closing table names the gateway.
- name: Require that clients are served
  ansible.builtin.fail:
    msg: "{{ __gateway_faults | join('\n') }}"
  vars:
    __inferfleet_blames_gateways: true
    __gateway_faults: >-
      {{ __gateway_proofs.results | default([]) | inferfleet_gateway_faults(inventory_hostname, ansible_play_hosts) }}
  when: __gateway_faults | length > 0
