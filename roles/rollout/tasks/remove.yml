---
- name: Survey
  ansible.builtin.import_tasks: survey.yml

- name: Require that no other balancer is left with an unreachable host
  ansible.builtin.fail:
    msg: The host is off inferfleet's gateways, but cannot be reached. Take it out of your own balancer yourself.
  when: rollout_survey is unreachable and __rollout_settings.drain_tasks is not none

- name: Note a host that is retired from afar
  ansible.builtin.set_fact:
    rollout_outcome:
      phase: done
      state: retired
      note: No gateway routes to it. It could not be reached, so its servers and keys are still on it.
  when: rollout_survey is unreachable

- name: Skip a host that has nothing to remove
  ansible.builtin.meta: end_host
  when: rollout_survey is unreachable or not (rollout_survey.installed or rollout_survey.switch or rollout_survey.unrecorded)

- name: Remove in waves
  ansible.builtin.import_tasks: roll.yml
  vars:
    __rollout_preparation: stage_removal.yml
