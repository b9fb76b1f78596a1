# For bandits: the arm with the best mean, counted from one win and one loss
defaults:
  - /memory@_global_.memory: rollout
  - /exploration@_global_.exploration: greedy
  - _self_

_target_: rlexp.agents.tabular.Tabular
gamma: 0
initial_value: 0.5
initial_visits: 2
