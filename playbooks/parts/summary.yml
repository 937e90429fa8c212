---
- name: Summarise the run
  hosts: inference
  gather_facts: false
  vars:
    # Asks callback_plugins/inferfleet_run.py for the closing table, even if the run never gets here.
    __inferfleet_summary: true
  tasks:
    # Unlike a skipped task, this costs no fork.
    - name: Skip the hosts that succeeded
      ansible.builtin.meta: end_host
      when: rollout_outcome.cause is undefined

    - name: Fail the hosts whose rollout failed
      ansible.builtin.fail:
        msg: "{{ rollout_outcome.state }}: {{ rollout_outcome.cause }}"
