---
argument_specs:
  main:
    short_description: Survey the hosts, stage what differs, and switch in waves
    description:
      - The entry point undo takes back a rollout, and remove takes the deployments off the hosts.
      - The entry point retire also takes an unreachable host off the gateways, and operate restarts, drains or undrains.
      - A failure is noted in rollout_outcome, and playbooks/parts/summary.yml turns that into the exit status.
    options:
      rollout_min_ready:
        type: raw
        default: 50%
        description: >-
          How many replicas of each model stay ready: a count, or a share of all its replicas, rounded down but at
          least 1. A deployment's min_ready wins.
      rollout_allow_downtime:
        type: bool
        default: false
        description: Let a model go below its minimum where no order of hosts avoids that, as with a single replica.
      rollout_drain_timeout:
        type: int
        default: 300
        description: How many seconds a drained server gets to finish its requests.
      rollout_wait_timeout:
        type: int
        default: 600
        description: How many seconds a host waits until the fleet can spare it.
      rollout_lease_seconds:
        type: int
        default: 3600
        description: >-
          How long a run holds a host after its last step there. It must exceed the longest step, such as a driver's
          install or a start. After a controller is lost, other controllers wait this long.
      rollout_patches_only:
        type: bool
        default: false
        description: Refuse every pending change but patches.
      rollout_stop_after_canary:
        type: bool
        default: false
        description: Switch the idle hosts and the canaries, and leave the rest staged.
      rollout_bake_seconds:
        type: int
        default: 60
        description: How long a canary takes real traffic before any other host switches. At most a day.
      rollout_accept:
        type: list
        elements: str
        choices: [drift, speed, api, bake]
        default: []
        description: >-
          The differences from the old release that this run accepts and records. With bake there is no bake, and no
          later look at the switched hosts.
      rollout_away:
        type: bool
        default: false
        description: The host is away for maintenance. Runs leave it alone, and gateways send it nothing until it is current.
      rollout_reason:
        type: str
        default: ""
        description: Why the run is made, for the history. The closing table shows a drain's reason for as long as it lasts.
      rollout_deployments:
        type: list
        elements: str
        default: []
        description: The deployments that playbooks/restart.yml restarts. By default all.
      rollout_undo:
        type: str
        description: The rollout that playbooks/rollback.yml undoes. By default the last one.
      rollout_allow_undone:
        type: bool
        default: false
        description: Roll out a release again that playbooks/rollback.yml took back.
      rollout_coordinator:
        type: str
        description: >-
          In a fleet without gateways, the host that keeps the leases. By default the first, by name, of the hosts
          that share models. With gateways it is the first of those.
      rollout_drain_tasks:
        type: str
        description: A task file that takes the host's rollout_endpoints out of the site's own balancer.
      rollout_undrain_tasks:
        type: str
        description: A task file that puts them back into that balancer.
