# DQN from logs, kept to the actions that the logs make likely
defaults:
  - /memory@_global_.memory: dataset
  - /exploration@_global_.exploration: epsilon_greedy
  - _self_

_target_: rlexp.agents.bcq.BCQ
normalize_observations: true
