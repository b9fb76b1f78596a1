# DDPG over many discrete actions that lie on a line or a grid
defaults:
  - /memory@_global_.memory: replay
  - /exploration@_global_.exploration: epsilon_greedy
  - _self_

_target_: rlexp.agents.wolpertinger.Wolpertinger
critics: 1
policy_delay: 1
