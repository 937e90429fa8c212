---
- name: Count the requests so far
  ansible.builtin.import_tasks: ../qualify/count.yml

- name: Begin the bake
  ansible.builtin.set_fact:
    __rollout_counted_before: "{{ __rollout_counted }}"
    __rollout_baked: {is_over: false}

# The last round judges the counts of the whole bake.
- name: Bake in rounds
  ansible.builtin.include_tasks: ../qualify/round.yml
  loop: "{{ range(__rollout_settings.bake_seconds // __rollout_round_seconds + 2) | list }}"
  loop_control:
    loop_var: __rollout_round
