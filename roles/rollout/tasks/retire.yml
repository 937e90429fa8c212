---
- name: Require that the hosts are named  # noqa: run-once[task]
  ansible.builtin.fail:
    msg: Name the hosts to retire with -l.
  run_once: true
  when: ansible_limit is undefined

- name: Remove the deployments
  ansible.builtin.import_tasks: remove.yml
  vars:
    __rollout_retires: true
