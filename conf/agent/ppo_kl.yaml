# PPO with an adaptive KL penalty in place of clipping
defaults:
  - /memory@_global_.memory: rollout
  - /exploration@_global_.exploration: stochastic
  - _self_

_target_: rlexp.agents.ppo.PPO
clip_range: null
kl_target: 0.01
