# An ensemble of DQN heads, of which each episode follows one
defaults:
  - /memory@_global_.memory: replay
  - /exploration@_global_.exploration: bootstrapped
  - _self_

_target_: rlexp.agents.dqn.DQN
members: 10
member_share: 0.5
