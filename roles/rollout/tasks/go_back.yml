---
# The phases of host.yml that only a failure leads to.
- name: Roll back to the last proved release
  ansible.builtin.include_tasks: phase.yml
  when: rollout_outcome.phase == 'recovering'
  vars:
    __rollout_phase: recovering

- name: Stop a release that cannot be rolled back
  ansible.builtin.include_tasks: phase.yml
  when: rollout_outcome.phase == 'stopping'
  vars:
    __rollout_phase: stopping

- name: Diagnose the failure
  ansible.builtin.include_tasks: phase.yml
  when: rollout_outcome.phase == 'diagnosing'
  vars:
    __rollout_phase: diagnosing
    __rollout_success: {kind: ok, cause: "{{ __rollout_diagnosis.cause | default('') }}"}

- name: Undrain the earlier release
  ansible.builtin.include_tasks: phase.yml
  when: rollout_outcome.phase == 'restoring'
  vars:
    __rollout_phase: restoring
