---
# The survey's looks as system commands in one call, with nothing compared and no code of inferfleet's.
- name: Look at a host as cheaply as Ansible can
  hosts: inference
  become: true
  gather_facts: false
  tasks:
    - name: Read the host's variables, as any check of the inventory must
      ansible.builtin.set_fact:
        bench_wanted: "{{ serve_deployments | to_json | hash('sha256') }}"

    - name: Look at the engine's files, other installs, the patches, the interpreter and the server
      ansible.builtin.shell:
        executable: /bin/bash
        cmd: |
          set -euo pipefail
          find {{ bench_watched | map('quote') | join(' ') }} -name __pycache__ -prune -o -printf '%C@ %s %p\n' | cksum
          find /opt /srv /usr/lib /usr/local -maxdepth 4 -name '*-packages' | cksum
          find {{ bench_installs | map('quote') | join(' ') }} -maxdepth 1 -type f -exec sha256sum {} + | cksum
          python3 -c 'import importlib.util; print(importlib.util.find_spec("vllm").origin)'
          cksum /proc/"$(systemctl show --value -p MainPID inferfleet-tiny)"/maps
          curl -sSf localhost:8000/v1/completions --json '{"model": "tiny", "prompt": "Which build?"}'
      changed_when: false
