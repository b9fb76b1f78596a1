# DQN from logs, with the values of other actions than the logged ones pushed down
defaults:
  - /memory@_global_.memory: dataset
  - /exploration@_global_.exploration: epsilon_greedy
  - _self_

_target_: rlexp.agents.dqn.DQN
normalize_observations: true
conservatism: 1.0
