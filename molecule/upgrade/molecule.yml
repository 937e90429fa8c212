---
verifier:
  name: testinfra
  options:
    v: true
    durations: "0"
    # Each test starts from what the last one left.
    exitfirst: true
# No converge: the released version must be the first to touch the hosts.
scenario:
  test_sequence: [destroy, create, verify, destroy]
