---
- name: Configure the runtimes
  ansible.builtin.import_playbook: ../lab/runtimes.yml

- name: Run a registry that demands a login, with a vendor's image in it
  hosts: docker
  become: true
  gather_facts: false
  tasks:
    - name: Send the image
      ansible.builtin.copy:
        src: "{{ lab_files['image-cann'].src }}"
        dest: /var/tmp/cann.tar.gz
        mode: "0644"

    - name: Push it, and leave nothing of it in docker
      ansible.builtin.shell:
        cmd: |
          set -eu
          htpasswd -Bbc /etc/docker/registry/htpasswd lab "$PASSWORD"
          sed -i 's,path: /etc/docker/registry$,&/htpasswd,' /etc/docker/registry/config.yml
          systemctl restart docker-registry
          docker load --input /var/tmp/cann.tar.gz
          docker tag vendor.invalid/image-cann:1 docker:5000/vendor/cann:1
          docker --config /root/pusher login --username lab --password "$PASSWORD" docker:5000
          docker --config /root/pusher push docker:5000/vendor/cann:1
          docker rmi vendor.invalid/image-cann:1 docker:5000/vendor/cann:1
      environment:
        PASSWORD: "{{ hostvars.podman.engine_registry_login.password }}"
      changed_when: true
