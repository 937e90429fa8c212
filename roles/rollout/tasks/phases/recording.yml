---
- name: Record the release
  inferfleet_switch:
    step: finish
    run: "{{ __rollout_run }}"
    release: "{{ rollout_target.id | default(omit) }}"
    deployments: "{{ rollout_change.stops }}"
    rollout: "{{ rollout_plan.name if rollout_change.is_new else omit }}"
    undo: "{{ rollout_change.goal == 'undo' and rollout_target.resumes is undefined }}"
    event: "{{ __rollout_event }}"
