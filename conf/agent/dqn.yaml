# Deep Q-learning (double, dueling, n-step), for discrete actions
defaults:
  - /memory@_global_.memory: replay
  - /exploration@_global_.exploration: epsilon_greedy
  - _self_

_target_: rlexp.agents.dqn.DQN
