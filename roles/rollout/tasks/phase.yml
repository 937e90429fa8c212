---
# No failure leaves this file: one that did would cut the other hosts of the wave off between drain and undrain.
# It is noted in rollout_outcome, which halts the next wave and fails the run at its end.
- name: Run a phase
  block:
    - name: Begin {{ __rollout_phase }}
      ansible.builtin.import_tasks: phases/{{ __rollout_phase }}.yml

    - name: Note the end of {{ __rollout_phase }}
      ansible.builtin.set_fact:
        rollout_outcome: "{{ rollout_outcome | inferfleet_advance(__rollout_success | default({'kind': 'ok'})) }}"
  rescue:
    - name: Note the failure of {{ __rollout_phase }}
      ansible.builtin.set_fact:
        rollout_outcome: >-
          {{ rollout_outcome | inferfleet_advance({'kind': 'failed', 'cause': __rollout_cause,
          'disqualifies': __rollout_fault | default('') | length > 0}) }}
