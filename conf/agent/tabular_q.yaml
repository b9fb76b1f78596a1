# Q-learning in a table, for discrete observations and actions
defaults:
  - /memory@_global_.memory: rollout
  - /exploration@_global_.exploration: greedy
  - _self_

_target_: rlexp.agents.tabular.Tabular
epsilon: 0.2
step_size: 0.1
