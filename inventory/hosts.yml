---
# An example fleet. Put your own hosts here, and what they run in group_vars/. Delete the groups that you lack.
# The manual's reference.md lists every variable.
inference:
  # The children's names are yours to choose. The vendor is detected from the cards.
  children:
    bi100_nodes:
      hosts:
        bi100-[01:02].example.invalid:
    kunlun_nodes:
    nvidia_nodes:
      hosts:
        h100-01.example.invalid:
    amd_nodes:
    ascend_nodes:
    cpu_nodes:
  vars:
    # Any account that can sudo.
    ansible_user: ops

# Optional: one endpoint for the whole fleet, which also lets upgrades drop no request.
gateways:
  hosts:
    # gateway-01.example.invalid:
