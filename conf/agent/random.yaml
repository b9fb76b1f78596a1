# Random legal actions, as a baseline
defaults:
  - /memory@_global_.memory: rollout
  - /exploration@_global_.exploration: greedy
  - _self_

_target_: rlexp.agents.tabular.Random
