---
- name: Run the preflight checks on the deployments that will start
  inferfleet_preflight:
    deployments: "{{ __preflight_starting }}"
    staged:
      plan: "{{ serve_plan }}"
      vendor: "{{ accelerator_facts.vendor }}"
      driver: "{{ driver_runtime }}"
      driver_pending: "{{ ansible_check_mode and driver_pending }}"
      engine: "{{ engine_release }}"
      model: "{{ model_release }}"
      patch_request: "{{ patch_plan.request }}"
    settings: "{{ inferfleet_desired.preflight }}"
    local: "{{ inferfleet_desired.patch.local }}"
  vars:
    __preflight_starting: "{{ serve_staged.release.stops | select('in', serve_plan.deployments) }}"
  when: __preflight_starting | length > 0
