---
- name: Look again, and note a fault in rollout_outcome
  block:
    - name: Count each server's requests and errors on the gateways  # noqa: run-once[task]
      inferfleet_gateway:
        state: counted
      delegate_to: "{{ item }}"
      loop: "{{ __rollout_gateways if __rollout_switched | length < rollout_plan.trials | length else [] }}"
      run_once: true
      ignore_unreachable: true
      register: __rollout_counted

    - name: Require that the servers still run, answer, and fail no more often than their peers
      inferfleet_qualify:
        step: look
        run: "{{ __rollout_run }}"
        release: "{{ rollout_target.id }}"
        starts: "{{ __rollout_starts }}"
        traffic: >-
          {{ __rollout_counted
          | inferfleet_traffic(__rollout_last_look | default({}), inventory_hostname, __rollout_switched, baking=false) }}
      ignore_unreachable: true
      register: __rollout_looked

    - name: Halt for a host that is lost, which its release may have brought down
      ansible.builtin.fail:
        msg: The host became unreachable after its switch. {{ __rollout_looked.msg }}
      when: __rollout_looked is unreachable

    - name: Note the look
      ansible.builtin.set_fact:
        __rollout_last_look: {results: "{{ __rollout_counted.results | default([]) }}"}
        rollout_outcome: >-
          {{ rollout_outcome | inferfleet_advance({'kind': 'recalled', 'cause': __rollout_looked.fault, 'disqualifies': true})
          if __rollout_looked.fault else rollout_outcome }}
  rescue:
    - name: Note that the look itself failed, which says nothing about the release
      ansible.builtin.set_fact:
        rollout_outcome: "{{ rollout_outcome | inferfleet_advance({'kind': 'recalled', 'cause': __rollout_cause}) }}"
