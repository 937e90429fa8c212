---
- name: Install the system packages
  ansible.builtin.import_tasks: system_packages.yml

- name: Adopt or build the engine
  inferfleet_engine:
    engine: "{{ inferfleet_desired.engine }}"
    runtime: "{{ driver_runtime }}"
    serve: "{{ inferfleet_desired.serve }}"
    installs_pending: "{{ driver_pending | default(false) or __engine_system is changed }}"
    # A driver's installer may replace the engine.
    was_reinstalled: "{{ driver_pending | default(false) }}"
  environment: "{{ __engine_no_restarts }}"
  register: __engine

- name: Note the engine of this release
  ansible.builtin.set_fact:
    engine_release: "{{ __engine.release }}"
