---
# The order of a switch's phases. controller/rollout/transitions.py decides which of them a host goes through.
- name: Take the lease and lock the host
  ansible.builtin.import_tasks: phase.yml
  vars:
    __rollout_phase: claiming
    __rollout_success:
      kind: ok
      target: "{{ rollout_target.id | default('') }}"
      fallback: "{{ __rollout_begun.fallback.id | default('') }}"
      has_replaced_servers: "{{ __rollout_begun.has_replaced_servers | default(false) }}"

- name: Drain or undrain the host for its operator
  ansible.builtin.import_tasks: phase.yml
  vars:
    __rollout_phase: holding

- name: Drain the host
  ansible.builtin.import_tasks: phase.yml
  vars:
    __rollout_phase: draining

- name: Measure the old release on a canary
  ansible.builtin.import_tasks: phase.yml
  vars:
    __rollout_phase: measuring

- name: Switch to the release and prove it
  ansible.builtin.import_tasks: phase.yml
  vars:
    __rollout_phase: switching

- name: Qualify the new release on a canary
  ansible.builtin.import_tasks: phase.yml
  vars:
    __rollout_phase: qualifying
    __rollout_success: {kind: ok, note: "{{ __rollout_judged.summary }}"}

- name: Undrain the new release
  ansible.builtin.import_tasks: phase.yml
  vars:
    __rollout_phase: undraining

- name: Confirm that every balancer sends traffic
  ansible.builtin.import_tasks: phase.yml
  vars:
    __rollout_phase: confirming

- name: Bake the release on a canary
  ansible.builtin.import_tasks: phase.yml
  vars:
    __rollout_phase: baking
    __rollout_success: {kind: ok, note: "{{ __rollout_baked.summary }}"}

- name: Record the release
  ansible.builtin.import_tasks: phase.yml
  vars:
    __rollout_phase: recording
    __rollout_success: {kind: ok, note: "{{ rollout_proof.summary | default('') }}"}

- name: Roll back to the last proved release
  ansible.builtin.import_tasks: phase.yml
  vars:
    __rollout_phase: recovering

- name: Stop a release that cannot be rolled back
  ansible.builtin.import_tasks: phase.yml
  vars:
    __rollout_phase: stopping

- name: Diagnose the failure
  ansible.builtin.import_tasks: phase.yml
  vars:
    __rollout_phase: diagnosing
    __rollout_success: {kind: ok, cause: "{{ __rollout_diagnosis.cause | default('') }}"}

- name: Undrain the earlier release
  ansible.builtin.import_tasks: phase.yml
  vars:
    __rollout_phase: restoring

- name: Unlock the host and end its lease
  ansible.builtin.import_tasks: phase.yml
  vars:
    __rollout_phase: unlocking
