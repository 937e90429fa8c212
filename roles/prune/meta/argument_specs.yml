---
argument_specs:
  main:
    short_description: Free the hosts' disks and the controller's cache
    description: Keeps all that the inventory or a rollback needs.
    options:
      prune_keep_days:
        type: float
        default: 7
        description: The controller's cache keeps what it fetched within so many days, whether or not the inventory names it.
