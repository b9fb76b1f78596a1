# DQN with a histogram, dueling, three steps, priorities and noisy layers
defaults:
  - /memory@_global_.memory: prioritized
  - /exploration@_global_.exploration: noisy
  - _self_

_target_: rlexp.agents.dqn.DQN
head: categorical
dueling: true
n_step: 3
