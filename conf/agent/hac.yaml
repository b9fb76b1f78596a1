# Hierarchical actor-critic, for goal environments: one agent sets the goals of another
defaults:
  - /memory@_global_.memory: hindsight
  - /exploration@_global_.exploration: additive_noise
  - _self_

_target_: rlexp.agents.hierarchy.Hierarchy
