# CUBE: eight classes, each told by three of twenty costly features
_target_: rlexp.domains.acquisition.sources.Cube
costs: 0.05
cost_weight: 1
