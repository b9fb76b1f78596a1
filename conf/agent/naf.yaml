# Q-learning with a quadratic advantage, for bounded continuous actions
defaults:
  - /memory@_global_.memory: replay
  - /exploration@_global_.exploration: ornstein_uhlenbeck
  - _self_

_target_: rlexp.agents.naf.NAF
