---
# Writes Prometheus's targets for the whole inventory, and the alert rules. See docs/runbook.md.
- name: Write Prometheus's files
  hosts: "{{ ['inference', 'gateways'] if 'gateways' in groups else 'inference' }}"
  gather_facts: false
  tags: [always]
  roles:
    - monitoring
