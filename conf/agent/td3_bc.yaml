# TD3 from logs, kept near the logged actions
defaults:
  - /memory@_global_.memory: dataset
  - /exploration@_global_.exploration: additive_noise
  - _self_

_target_: rlexp.agents.td3_bc.TD3BC
normalize_observations: true
