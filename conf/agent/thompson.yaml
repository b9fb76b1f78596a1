# For bandits: the arm with the highest draw from its Beta posterior
defaults:
  - /memory@_global_.memory: rollout
  - /exploration@_global_.exploration: greedy
  - _self_

_target_: rlexp.agents.tabular.Tabular
gamma: 0
initial_value: 0.5
initial_visits: 2
rule: thompson
