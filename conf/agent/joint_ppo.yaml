# PPO for environment=tours, with an attention model that learns from the fragments it makes
defaults:
  - ppo
  - _self_
_target_: rlexp.domains.routing.agents.JointPPO
lower:
  _target_: rlexp.domains.routing.agents.POMO
  lr: {start: 2e-4, end: 0}
  train_every: 64
