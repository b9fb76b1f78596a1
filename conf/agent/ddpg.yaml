# Deterministic policy gradients: TD3 with one critic, no delay and no target noise
defaults:
  - /memory@_global_.memory: replay
  - /exploration@_global_.exploration: ornstein_uhlenbeck
  - _self_

_target_: rlexp.agents.td3.TD3
critics: 1
policy_delay: 1
target_noise: 0
