---
verifier:
  name: testinfra
  options:
    v: true
    s: true
scenario:
  test_sequence: [destroy, create, converge, verify, destroy]
