---
argument_specs:
  main:
    short_description: Show what was done to each host
    description: Changes nothing.
    options:
      history_events:
        type: int
        default: 20
        description: How many of each host's last events to show. A host keeps 1,000.
