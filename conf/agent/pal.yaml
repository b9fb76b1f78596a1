# DQN with persistent advantage learning, which widens the gaps between actions
defaults:
  - /memory@_global_.memory: replay
  - /exploration@_global_.exploration: epsilon_greedy
  - _self_

_target_: rlexp.agents.dqn.DQN
advantage_learning: 0.9
