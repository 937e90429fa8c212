---
verifier:
  name: testinfra
  options:
    v: true
    durations: "0"
scenario:
  test_sequence: [destroy, create, verify, destroy]
