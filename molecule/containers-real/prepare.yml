---
- name: Configure the runtime
  ansible.builtin.import_playbook: ../lab/runtimes.yml

- name: Build an image in which only PYTHONPATH leads to vLLM
  hosts: docker
  become: true
  gather_facts: false
  tasks:
    - name: Send its base
      ansible.builtin.copy:
        src: "{{ lab_files['image-bare'].src }}"
        dest: /var/tmp/bare.tar.gz
        mode: "0644"

    - name: Load the base
      ansible.builtin.command: docker load --input /var/tmp/bare.tar.gz
      changed_when: true

    - name: Build the image
      ansible.builtin.command:
        cmd: docker build --network none --tag {{ engine_image }} --file - /opt/lab/corex-vllm
        stdin: |
          FROM vendor.invalid/image-bare:1
          COPY . /usr/local/corex/lib64/python3/dist-packages
          ENV PYTHONPATH=/usr/local/corex/lib64/python3/dist-packages
          ENTRYPOINT ["vllm", "serve"]
      changed_when: true
