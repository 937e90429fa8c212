"""A host's part in a rollout: its switch, the leases that keep replicas ready, and undoing."""
