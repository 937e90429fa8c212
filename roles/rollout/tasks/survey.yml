---
- name: Survey the host
  inferfleet_survey:
    identity: "{{ inferfleet_desired.identity | default(omit) }}"
    keep_code: true
  register: rollout_survey
  when: not __rollout_settings.away or __rollout_retires is defined or __rollout_goal | default('') in ['drain', 'undrain']
  ignore_unreachable: "{{ __rollout_retires is defined }}"

- name: Halt before any change unless every gateway answers
  vars:
    __inferfleet_blames_gateways: true
  block:
    - name: Register the hosts on the gateways  # noqa: run-once[task]
      inferfleet_gateway:
        state: registered
        hosts: "{{ __rollout_surveys | inferfleet_registry }}"
        absent: "{{ ansible_play_hosts | inferfleet_absences(hostvars, __rollout_retires is defined) }}"
      delegate_to: "{{ item }}"
      loop: "{{ __rollout_gateways }}"
      run_once: true
      # Under run_once that still fails every host, but leaves this one in the play to give the cause.
      ignore_unreachable: true
      register: __rollout_gateway_calls
  rescue:
    - name: Name an unreachable gateway
      ansible.builtin.import_tasks: require_gateways.yml

    - name: Name a gateway that failed
      ansible.builtin.fail:
        msg: A gateway failed, so no host was changed. {{ __rollout_gateway_calls | inferfleet_cause }}

- name: Skip a host that is away
  ansible.builtin.meta: end_host
  when: rollout_survey is skipped
