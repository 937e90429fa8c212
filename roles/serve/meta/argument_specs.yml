---
argument_specs:
  main:
    short_description: Stage each deployment as a sandboxed, unprivileged systemd unit
    description:
      - The entry point account creates the user, and plan works out each deployment's cards, environment and command.
      - The role rollout installs and starts what is staged here.
    options:
      serve_deployments:
        type: dict
        default: {}
        description: The servers of this host, by name. docs/deployments.md lists a deployment's keys.
      serve_user:
        type: str
        default: inferfleet
        description: The account that servers run as. The default one is created; any other must exist.
      serve_env:
        type: dict
        default: {}
        description: Environment variables for all deployments. A deployment's own env wins.
      serve_api_key:
        type: str
        no_log: true
        description: The key of each deployment that has none of its own. Keep it in Vault.
      serve_api_keys:
        type: list
        elements: str
        default: []
        no_log: true
        description: Further keys of those deployments. A change to the keys restarts no server.
      serve_address:
        type: str
        description: Where gateways and other hosts reach this one. By default ansible_host, or else the host's name.
      serve_span_address:
        type: str
        description: >-
          This host's IPv4 address or name on the network of a deployment that spans hosts, which docs/deployments.md
          describes. By default serve_address.
      serve_watchdog_seconds:
        type: int
        default: 300
        description: Restart a server that has neither answered nor made progress for this long. 0 turns that off.
      serve_metrics_folder:
        type: str
        default: /var/lib/prometheus/node-exporter
        description: Where the watchdog writes inferfleet.prom, for node_exporter's textfile collector. "" turns that off.
      serve_metrics_drift_seconds:
        type: int
        default: 600
        description: How often the watchdog looks for drift, for those metrics. Each look hashes the patched files.
      serve_takeover:
        type: bool
        default: false
        description: Replace a hand-started vLLM server that holds a deployment's port.
