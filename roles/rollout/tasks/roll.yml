---
- name: Begin the host's rollout
  ansible.builtin.set_fact:
    rollout_outcome: "{{ none | inferfleet_advance }}"
    # A recall is a second rollout, which no longer finds the mark on the gateways.
    __rollout_was_away: "{{ __rollout_was_away | default(false) or inventory_hostname in __rollout_marked_away }}"

- name: Stage the change while the old release serves
  ansible.builtin.include_tasks: phase.yml
  vars:
    __rollout_phase: staging
    __rollout_success:
      kind: ok
      has_change: "{{ rollout_change | default(none) is not none }}"
      cause: "{{ __rollout_rollback.obstacle | default('') }}"

- name: Plan the waves  # noqa: run-once[task]
  inferfleet_waves:
    gateway: >-
      {{ {'name': __rollout_gateways[0], 'replicas': __rollout_gateway_calls.results[0].replicas | default([])}
      if __rollout_gateways else omit }}
  run_once: true
  register: rollout_plan

- name: Show the plan  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ rollout_plan.text }}"
  run_once: true

- name: Switch a group's members as one
  ansible.builtin.set_fact:
    rollout_change: "{{ rollout_plan.groups[inventory_hostname].change }}"
    rollout_target: "{{ __rollout_rollback.standby | default(rollout_target) }}"
  when: inventory_hostname in rollout_plan.groups

- name: Note the end of planning
  ansible.builtin.set_fact:
    rollout_outcome: "{{ rollout_outcome | inferfleet_advance(rollout_plan.events[inventory_hostname]) }}"

# Every host includes every wave, which keeps them in step.
- name: Run the waves
  ansible.builtin.include_tasks: wave.yml
  loop: "{{ [] if ansible_check_mode else rollout_plan.waves }}"
  loop_control:
    loop_var: __rollout_wave
    index_var: __rollout_wave_index
    label: "{{ __rollout_wave.kind }}"
