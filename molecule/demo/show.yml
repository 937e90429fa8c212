---
- name: Ask the demo's hosts
  hosts: inference
  gather_facts: false
  tasks:
    - name: Ask for the capital of France
      ansible.builtin.uri:
        url: http://127.0.0.1:8000/v1/chat/completions
        method: POST
        body_format: json
        body:
          model: smollm2
          messages: [{role: user, content: "What is the capital of France?"}]
          max_tokens: 16
          temperature: 0
        timeout: 120
      register: demo_reply

    - name: Show the answers  # noqa: run-once[task]
      ansible.builtin.debug:
        msg: |
          What is the capital of France?
          {% for host in ansible_play_hosts %}
          {% set reply = hostvars[host].demo_reply.json %}
            {{ host }}: {{ reply.choices[0].message.content }}  ({{ reply.system_fingerprint }})
          {% endfor %}

          The fingerprint's ending comes from the bundle's source edit and its compiled library. Try next:

            curl http://127.0.0.1:{{ lab_host.ports['8000'] }}/v1/completions \
              -H 'Content-Type: application/json' -d '{"model": "smollm2", "prompt": "Paris is"}'

            . .venv/bin/activate
            export ANSIBLE_INVENTORY=molecule/demo/inventory
            ansible-playbook site.yml -l bi100_nodes    # changes nothing
            ansible bi100 -b -a 'rm /usr/local/corex/lib/python3/dist-packages/vllm/_signature.abi3.so'
            ansible-playbook playbooks/verify.yml       # names that file
            ansible-playbook site.yml --diff            # repairs it
            ansible-playbook site.yml -e patch_bundles=demo-signature,demo-wrong-attention    # is caught again
            make demo-down
      run_once: true
