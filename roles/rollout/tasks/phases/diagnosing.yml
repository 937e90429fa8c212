---
# From the log that the failed proof kept, so that going back did not have to wait for this.
- name: Diagnose the failed start
  inferfleet_diagnose:
    release: "{{ rollout_target.id | default('') }}"
    cause: "{{ rollout_outcome.cause }}"
  register: __rollout_diagnosis
  ignore_unreachable: true
  timeout: 120
