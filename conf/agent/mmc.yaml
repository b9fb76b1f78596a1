# DQN whose targets mix in the episode's own return
defaults:
  - /memory@_global_.memory: episodic
  - /exploration@_global_.exploration: epsilon_greedy
  - _self_

_target_: rlexp.agents.dqn.DQN
monte_carlo: 0.1
