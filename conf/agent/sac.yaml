# Soft actor-critic, for bounded continuous actions
defaults:
  - /memory@_global_.memory: replay
  - /exploration@_global_.exploration: stochastic
  - _self_

_target_: rlexp.agents.sac.SAC
