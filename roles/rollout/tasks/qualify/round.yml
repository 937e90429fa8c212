---
- name: Bake for one round
  when: not __rollout_baked.is_over
  block:
    - name: Count the requests
      ansible.builtin.import_tasks: count.yml

    - name: Watch the canary under traffic
      inferfleet_qualify:
        step: bake
        run: "{{ __rollout_run }}"
        release: "{{ rollout_target.id }}"
        starts: "{{ __rollout_starts }}"
        traffic: >-
          {{ __rollout_counted
          | inferfleet_traffic(__rollout_counted_before, inventory_hostname, __rollout_switched, baking=true) }}
        seconds: "{{ __rollout_settings.bake_seconds }}"
        round_seconds: "{{ __rollout_round_seconds }}"
        began: "{{ __rollout_baked.began | default(omit) }}"
      register: __rollout_watched

    - name: Note the round
      ansible.builtin.set_fact:
        __rollout_baked: "{{ __rollout_watched }}"

- name: End a bake that has failed
  ansible.builtin.include_tasks: verdict.yml
  vars:
    __rollout_found: "{{ __rollout_baked.fault }}"
  when: __rollout_found | length > 0 or rollout_change.group is defined
