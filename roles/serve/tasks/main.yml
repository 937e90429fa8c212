---
- name: Stage the release
  inferfleet_release:
    plan: "{{ serve_plan }}"
    parts:
      identity: "{{ inferfleet_desired.identity }}"
      vendor: "{{ accelerator_facts.vendor }}"
      driver: "{{ driver_runtime.record }}"
      engine: "{{ engine_release.record }}"
      model: "{{ model_release.record }}"
      patch_request: "{{ patch_plan.request }}"
    restart: "{{ serve_plan.deployments | list if patch_plan.serving_changed else __serve_faulty }}"
    take_over: "{{ inferfleet_desired.fleet.takeover }}"
  vars:
    __serve_faulty: "{{ rollout_survey.servers | dict2items | selectattr('value.needs_restart') | map(attribute='key') }}"
  register: serve_staged
