---
# The order of a switch's phases. controller/rollout/transitions.py decides which of them a host goes through.
# Each is included, because even a skipped task costs the controller a fork for each host.
- name: Take the lease and lock the host
  ansible.builtin.include_tasks: phase.yml
  when: rollout_outcome.phase == 'claiming'
  vars:
    __rollout_phase: claiming
    __rollout_success:
      kind: ok
      target: "{{ rollout_target.id | default('') }}"
      fallback: "{{ __rollout_begun.fallback.id | default('') }}"
      has_replaced_servers: "{{ __rollout_begun.has_replaced_servers | default(false) }}"

- name: Drain or undrain the host for its operator
  ansible.builtin.include_tasks: phase.yml
  when: rollout_outcome.phase == 'holding'
  vars:
    __rollout_phase: holding

- name: Drain the host
  ansible.builtin.include_tasks: phase.yml
  when: rollout_outcome.phase == 'draining'
  vars:
    __rollout_phase: draining

- name: Measure the old release on a canary
  ansible.builtin.include_tasks: phase.yml
  when: rollout_outcome.phase == 'measuring'
  vars:
    __rollout_phase: measuring

- name: Switch to the release and prove it
  ansible.builtin.include_tasks: phase.yml
  when: rollout_outcome.phase == 'switching'
  vars:
    __rollout_phase: switching

- name: Qualify the new release on a canary
  ansible.builtin.include_tasks: phase.yml
  when: rollout_outcome.phase == 'qualifying'
  vars:
    __rollout_phase: qualifying
    __rollout_success: {kind: ok, note: "{{ __rollout_judged.summary }}"}

- name: Undrain the new release
  ansible.builtin.include_tasks: phase.yml
  when: rollout_outcome.phase == 'undraining'
  vars:
    __rollout_phase: undraining

- name: Confirm that every balancer sends traffic
  ansible.builtin.include_tasks: phase.yml
  when: rollout_outcome.phase == 'confirming'
  vars:
    __rollout_phase: confirming

- name: Bake the release on a canary
  ansible.builtin.include_tasks: phase.yml
  when: rollout_outcome.phase == 'baking'
  vars:
    __rollout_phase: baking
    __rollout_success: {kind: ok, note: "{{ __rollout_baked.summary }}"}

- name: Record the release
  ansible.builtin.include_tasks: phase.yml
  when: rollout_outcome.phase == 'recording'
  vars:
    __rollout_phase: recording
    __rollout_success: {kind: ok, note: "{{ rollout_proof.summary | default('') }}"}

- name: Go back after a failure
  ansible.builtin.include_tasks: go_back.yml
  when: rollout_outcome.phase != 'unlocking'

- name: Unlock the host and end its lease
  ansible.builtin.include_tasks: phase.yml
  when: rollout_outcome.phase == 'unlocking'
  vars:
    __rollout_phase: unlocking
