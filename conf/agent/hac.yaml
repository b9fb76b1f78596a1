# Hierarchical actor-critic, for goal environments: one agent sets the goals of another
defaults:
  - /memory@_global_.memory: hindsight
  - /exploration@_global_.exploration: additive_noise
  - _self_

_target_: rlexp.agents.hierarchy.Hierarchy
upper:
  gamma: 0.9
  train_every: 10
upper_exploration:
  deviation: {start: 1.2, end: 0.05, over: 0.5}
