---
# A lab host's cgroups are read-only and its kernel is shared, so a runtime in it gets no cgroups, bridge or firewall.
- name: Configure docker and podman as a site would, whether or not they are installed
  hosts: inference
  become: true
  gather_facts: false
  tasks:
    - name: Configure the hosts that run containers
      when: lab_containers | default(false)
      block:
        - name: Create the folders
          ansible.builtin.file:
            path: "{{ item }}"
            state: directory
            mode: "0755"
          loop:
            - /etc/docker
            - /etc/containers/registries.conf.d
            - /etc/systemd/system/docker.service.d
            - /etc/systemd/system/containerd.service.d

        - name: Write the settings
          ansible.builtin.copy:
            dest: "{{ item.key }}"
            content: "{{ item.value }}"
            mode: "{{ '0755' if '/bin/' in item.key else '0644' }}"
          loop: "{{ __lab_settings | dict2items }}"
          loop_control:
            label: "{{ item.key }}"
          vars:
            __lab_settings:
              /usr/local/bin/lab-crun: |
                #!/bin/sh
                # Docker sets these for a container with a network of its own, and /proc/sys is read-only here.
                for word; do
                    [ "${last:-}" = --bundle ] && sed -i 's/"sysctl":{[^}]*},//' "$word/config.json"
                    last=$word
                done
                exec /usr/bin/crun --cgroup-manager=disabled "$@"
              /etc/docker/daemon.json: |
                {"iptables": false, "ip-forward": false, "bridge": "none", "oom-score-adjust": 0,
                 "storage-driver": "overlay2", "insecure-registries": ["docker:5000"],
                 "default-runtime": "lab", "runtimes": {"lab": {"path": "/usr/local/bin/lab-crun"}}}
              /etc/systemd/system/containerd.service.d/lab.conf: |
                [Service]
                ExecStartPre=
                OOMScoreAdjust=0
              /etc/containers/containers.conf: |
                [containers]
                cgroups = "disabled"
                default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
                default_sysctls = []
                [engine]
                runtime = "crun"
              /etc/containers/storage.conf: |
                [storage]
                driver = "overlay"
                graphroot = "/var/lib/containers/storage"
                runroot = "/run/containers/storage"
              /etc/containers/registries.conf.d/lab.conf: |
                [[registry]]
                location = "docker:5000"
                insecure = true

        - name: Install crun, and what the host is to have already
          ansible.builtin.apt:
            name: "{{ ['crun'] + lab_packages | default([]) }}"
            install_recommends: false
            update_cache: true
