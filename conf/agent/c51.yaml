# DQN that learns a histogram of returns
defaults:
  - /memory@_global_.memory: replay
  - /exploration@_global_.exploration: epsilon_greedy
  - _self_

_target_: rlexp.agents.dqn.DQN
head: categorical
