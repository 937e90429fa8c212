---
# How to reach a lab's hosts. Each lab inventory links to this file as `lab.yml`.
lab_hosts:
  children:
    inference:
    gateways:
  vars:
    lab_project: "{{ ansible_config_file | dirname }}"
    lab_build: "{{ lab_project }}/build/lab"
    # Written by `lab up`. Without it no host has a port, so nothing is contacted.
    lab_record: >-
      {{ lookup('file', lab_build ~ '/labs/' ~ (inventory_dir | realpath | hash('sha256'))[:8] ~ '/lab.json')
      | from_json }}
    # In a delegate's connection variables, inventory_hostname is the delegating host's. The short name is its own.
    lab_host: "{{ lab_record.hosts[inventory_hostname_short] }}"
    lab_files: "{{ lab_record.files }}"

    ansible_host: 127.0.0.1
    ansible_port: "{{ lab_host.ports['22'] }}"
    ansible_user: lab
    ansible_private_key_file: "{{ lab_build }}/ssh_key"
    ansible_host_key_checking: false
    ansible_ssh_common_args: -F /dev/null -o UserKnownHostsFile=/dev/null -o IdentitiesOnly=yes -o LogLevel=ERROR

    # On their bridge, hosts know each other by name.
    serve_address: "{{ inventory_hostname }}"

    # What real vLLM needs to serve SmolLM2 from one CPU core.
    lab_vllm_args:
      dtype: bfloat16
      enforce-eager: true
      max-model-len: 1024
      max-num-seqs: 4
      kv-cache-memory-bytes: 268435456
      gpu-memory-utilization: 0.1
    lab_vllm_env:
      VLLM_ENABLE_V1_MULTIPROCESSING: "0"
      VLLM_CPU_OMP_THREADS_BIND: nobind
      OMP_NUM_THREADS: "1"
      VLLM_HOST_IP: 127.0.0.1
      GLOO_SOCKET_IFNAME: lo
      HF_HUB_OFFLINE: "1"
      VLLM_NO_USAGE_STATS: "1"
      DO_NOT_TRACK: "1"
      # Lab hosts have no g++, which a request for logprobs would need.
      TORCHDYNAMO_DISABLE: "1"
