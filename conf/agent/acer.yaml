# Actor-critic with replay, Retrace and a trust region, for discrete actions
defaults:
  - /memory@_global_.memory: recent
  - /exploration@_global_.exploration: stochastic
  - _self_

_target_: rlexp.agents.acer.ACER
train_every: 8
