---
- name: Compare the new release's numbers, speed and routes with the old one's
  inferfleet_qualify:
    step: judge
    run: "{{ __rollout_run }}"
    release: "{{ rollout_target.id }}"
    settings: "{{ inferfleet_desired.qualify | to_json }}"
    deployments: "{{ rollout_change.stops }}"
    accept: "{{ __rollout_settings.accept }}"
  register: __rollout_judged

- name: Refuse a release that is worse
  ansible.builtin.import_tasks: ../qualify/verdict.yml
  vars:
    __rollout_found: "{{ __rollout_judged.fault }}"

- name: Start again a server that died of a fault which only warns
  ansible.builtin.include_tasks: ../activate.yml
  vars:
    __rollout_release: "{{ rollout_target }}"
  when: >-
    rollout_change.group.hosts | default([inventory_hostname]) | map('extract', hostvars, '__rollout_judged')
    | selectattr('died') | length > 0
