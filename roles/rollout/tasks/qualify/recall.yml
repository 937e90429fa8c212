---
# A second rollout, as in playbooks/rollback.yml, on the hosts that have the failed release.
- name: Note the recall
  ansible.builtin.set_fact:
    rollout_outcome: &recalled >-
      {{ rollout_outcome | inferfleet_advance({'kind': 'recalled', 'cause': __rollout_recalls[inventory_hostname]})
      if inventory_hostname in __rollout_recalls else rollout_outcome }}
    __rollout_before_recall: *recalled
    rollout_change: null
    # Without inputs, no host refuses the release later: the fault may be mended outside it.
    rollout_to_undo: {rollout: "{{ rollout_plan.name }}", inputs: []}

- name: Skip the other hosts
  ansible.builtin.meta: end_host
  when: inventory_hostname not in __rollout_recalls

- name: Survey
  ansible.builtin.import_tasks: ../survey.yml

- name: Roll back in waves
  ansible.builtin.include_tasks: ../roll.yml
  vars:
    __rollout_preparation: stage_undo.yml
    __rollout_is_recall: true

- name: Note how the recall ended
  ansible.builtin.set_fact:
    rollout_outcome: "{{ __rollout_before_recall | inferfleet_after_recall(rollout_outcome) }}"
