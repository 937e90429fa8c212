---
# Makes __rollout_release the one that runs, and proves it. An empty one removes what is ours.
# The host is drained, so each task here is time out of service.
- name: Let requests finish, stop the servers that change, and switch the patches and units
  inferfleet_switch:
    step: replace
    run: "{{ __rollout_run }}"
    release: "{{ __rollout_release.id | default(omit) }}"
    deployments: "{{ rollout_change.stops }}"
    drain_timeout: "{{ __rollout_drain_seconds }}"
    take_over: "{{ __rollout_release.takes_over | default(false) }}"
    tool: "{{ __rollout_release.tool | default(omit) }}"
    patch_request: "{{ __rollout_release.patch_request | default(omit) }}"
    local: "{{ inferfleet_desired.patch.local | default(omit) }}"

# Only a newly staged release has a tool. Going back must not depend on the inventory's driver settings.
- name: Check the cards
  ansible.builtin.import_role:
    name: driver
    tasks_from: health
    rolespec_validate: false
  vars:
    driver_health_service: "{{ serve_plan.services[0] }}"
    driver_health_cards: "{{ __rollout_release.cards }}"
  when: __rollout_release.tool is defined

- name: Start and prove
  when: __rollout_release | length > 0
  block:
    - name: Start the servers
      inferfleet_switch:
        step: start
        run: "{{ __rollout_run }}"
        release: "{{ __rollout_release.id }}"

    - name: Require that the whole group has started
      ansible.builtin.include_tasks: group/barrier.yml
      vars:
        __rollout_barrier:
          point: started
          hosts: "{{ __rollout_release.span.hosts }}"
          span: "{{ __rollout_release.span }}"
      when: __rollout_release.span is defined

    - name: Wait for the servers to load their models, and prove them
      inferfleet_proof:
        release: "{{ __rollout_release.id }}"
        # An earlier release that answers is better than none, whatever has drifted since.
        disk: "{{ __rollout_release.tool is defined or __rollout_release.restarts is defined }}"
        group: "{{ __rollout_release.span.hosts | default(omit) }}"
      register: rollout_proof

    - name: Require that the whole group is proved
      ansible.builtin.include_tasks: group/barrier.yml
      vars:
        __rollout_barrier:
          point: proved
          hosts: "{{ __rollout_release.span.hosts }}"
      when: __rollout_release.span is defined
