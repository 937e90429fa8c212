---
- name: Check that every earlier host has succeeded  # noqa: run-once[task]
  ansible.builtin.set_fact:
    __rollout_halt: >-
      {{ ansible_play_hosts | inferfleet_halt(hostvars, rollout_plan.waves, __rollout_wave_index, false)
      if __rollout_is_recall is defined else ansible_play_hosts_all
      | inferfleet_halt(hostvars, rollout_plan.waves, __rollout_wave_index, __rollout_settings.stop_after_canary) }}
  run_once: true

- name: Begin or halt the hosts of this wave
  ansible.builtin.set_fact:
    rollout_outcome: >-
      {{ rollout_outcome | inferfleet_advance(dict(__rollout_halt, kind='halted' if __rollout_halt else 'ok')) }}
  when: inventory_hostname in __rollout_wave.hosts

- name: Switch the hosts of this wave
  ansible.builtin.include_tasks: host.yml
  when: rollout_outcome.phase == 'claiming'

- name: Look again at every host that has the new release
  ansible.builtin.include_tasks: qualify/look.yml
  when: rollout_outcome.state == 'updated' and rollout_outcome.switch.is_watched and not __rollout_halt
