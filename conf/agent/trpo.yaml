# Trust region policy optimisation, for discrete or continuous actions
defaults:
  - /memory@_global_.memory: rollout
  - /exploration@_global_.exploration: stochastic
  - _self_

_target_: rlexp.agents.trpo.TRPO
