# REINFORCE: whole returns, less a learned baseline
defaults:
  - /memory@_global_.memory: rollout
  - /exploration@_global_.exploration: stochastic
  - _self_

_target_: rlexp.agents.a2c.A2C
lr: 3e-3
gae_lambda: 1
rollout_steps: 256
normalize_advantages: true
