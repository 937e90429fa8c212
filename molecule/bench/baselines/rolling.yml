---
# A rolling upgrade of six calls a host that checks nothing, with no code of inferfleet's but the unit's start guard.
- name: Send the bundle
  hosts: inference
  become: true
  gather_facts: false
  tasks:
    - name: Stand for the survey
      ansible.builtin.ping:

    - name: Ask for the archive and send it, in two calls
      ansible.builtin.copy:
        src: "{{ bench_archive }}"
        dest: /var/tmp/bundle.tar
        mode: "0644"

- name: Restart in waves
  hosts: inference
  become: true
  gather_facts: false
  serial: [1, 1, 2]
  tasks:
    - name: Stand for the lock
      ansible.builtin.ping:

    - name: Unpack the files, restart the server and wait for its answer
      ansible.builtin.shell: |
        set -eu
        for folder in {{ bench_folders | map('quote') | join(' ') }}; do tar -xf /var/tmp/bundle.tar -C "$folder"; done
        systemctl restart inferfleet-tiny
        timeout 60 sh -c 'until curl -sf localhost:8000/health; do sleep 0.05; done'
        curl -sSf localhost:8000/v1/completions --json '{"model": "tiny", "prompt": "Which build?"}'
      changed_when: true

    - name: Stand for the record
      ansible.builtin.ping:
