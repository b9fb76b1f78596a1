# Behaviour cloning: the logged actions, whatever they earned
defaults:
  - /memory@_global_.memory: dataset
  - /exploration@_global_.exploration: stochastic
  - _self_

_target_: rlexp.agents.bc.BC
normalize_observations: true
