# Q-learning on five-step returns of the latest steps
defaults:
  - /memory@_global_.memory: recent
  - /exploration@_global_.exploration: epsilon_greedy
  - _self_

_target_: rlexp.agents.dqn.DQN
n_step: 5
double: false
