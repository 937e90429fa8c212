---
- name: Stage the patches
  inferfleet_patch:
    request:
      bundles: "{{ inferfleet_desired.patch.bundles }}"
      wheels: "{{ inferfleet_desired.patch.wheels }}"
      services: "{{ serve_plan.services }}"
      search: "{{ driver_runtime.prefixes + inferfleet_desired.patch.search }}"
      exclude: "{{ inferfleet_desired.patch.exclude }}"
      engine_root: "{{ engine_release.root }}"
      vendor: "{{ accelerator_facts.vendor }}"
      models: "{{ model_release.paths.values() | unique | sort }}"
    local: "{{ inferfleet_desired.patch.local }}"
    engine: "{{ engine_release.record }}"
    engine_present: "{{ engine_release.present }}"
  register: __patch_stage

- name: Note what the switch needs  # noqa: var-naming[no-role-prefix]
  ansible.builtin.set_fact:
    # An image's patches are a layer of it.
    engine_release: "{{ engine_release | combine({'record': __patch_stage.engine | default(engine_release.record)}) }}"
    patch_plan:
      serving_changed: "{{ __patch_stage.serving_changed }}"
      request: "{{ __patch_stage.request }}"
