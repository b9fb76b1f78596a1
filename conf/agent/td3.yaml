# Twin delayed DDPG, for bounded continuous actions
defaults:
  - /memory@_global_.memory: replay
  - /exploration@_global_.exploration: additive_noise
  - _self_

_target_: rlexp.agents.td3.TD3
