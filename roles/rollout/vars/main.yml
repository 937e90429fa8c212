---
__rollout_gateways: "{{ groups.get('gateways', []) | sort }}"
__rollout_settings: "{{ inferfleet_desired.rollout }}"
__rollout_run: "{{ inferfleet_desired.run }}"
__rollout_claim: "{{ rollout_plan.claims.get(inventory_hostname, {}) }}"
__rollout_surveys: >-
  {{ dict(ansible_play_hosts | zip(ansible_play_hosts | map('extract', hostvars, 'rollout_survey'))) }}
__rollout_event: >-
  {{ rollout_outcome | inferfleet_event(__rollout_settings.reason)
  | combine({'rollout': rollout_plan.name, 'release': rollout_target.id | default('')}) }}
__rollout_cause: "{{ ansible_failed_result | inferfleet_cause }}"
# The baseline has waited for the old server's clients, out of the same allowance.
__rollout_drain_seconds: >-
  {{ __rollout_baseline.drain_timeout if rollout_outcome.phase == 'switching' and rollout_outcome.switch.qualifies
  else __rollout_settings.drain_timeout }}
__rollout_starts: >-
  {{ dict(rollout_proof.servers | zip(rollout_proof.servers.values() | map(attribute='invocation'))
  | selectattr(0, 'in', rollout_change.stops)) }}
__rollout_switched: "{{ rollout_plan.waves[: __rollout_wave_index + 1] | map(attribute='hosts') | flatten }}"
__rollout_round_seconds: "{{ [5, __rollout_settings.bake_seconds // 100] | max }}"
__rollout_taken_over: "{{ rollout_change.endpoints if rollout_change.takes_over else {} }}"
# The gateways that keep traffic from a replica of this host or its head, though no operator has drained it.
__rollout_unrouted: >-
  {{ __rollout_gateway_calls.results
  | selectattr('unrouted', 'contains', rollout_survey.current.span.hosts[0] | default(inventory_hostname)) | map(attribute='item') }}
__rollout_marked_away: >-
  {{ __rollout_gateway_calls.results | map(attribute='replicas', default=[]) | flatten
  | selectattr('drained_by', 'eq', 'rollout_away') | map(attribute='host') }}
# On a gateway: the hosts that it does not know, and those of them that no later play of this run will register.
__rollout_unknown: "{{ groups.get('inference', []) | difference(gateway_setup.hosts) | inferfleet_away(hostvars, false) }}"
__rollout_unregistered: >-
  {{ __rollout_unknown if 'all' not in ansible_run_tags or 'inference' in ansible_skip_tags
  else __rollout_unknown | map('extract', hostvars) | rejectattr('inferfleet_desired', 'defined')
  | map(attribute='inventory_hostname') }}
