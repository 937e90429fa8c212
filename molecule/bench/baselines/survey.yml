---
# What a run without changes would cost if the controller's side cost nothing.
- name: Call only the survey
  hosts: inference
  become: true
  gather_facts: false
  tasks:
    - name: Survey the host
      inferfleet_survey:
        keep_code: true
      register: bench_survey
      failed_when: not bench_survey.converged
