# PPO from pixels (extra: atari; not verified)
defaults:
  - override /environment: atari
  - override /agent: ppo
  - _self_

environment:
  id: ALE/Pong-v5
  num_envs: 8
agent:
  lr: {start: 2.5e-4, end: 0}
  clip_range: 0.1
  ent_coef: 0.01
  hidden: []
  rollout_steps: 128
  batch_size: 256
  epochs: 4
  reward_clip: 1
schedule:
  train: 10M
  test_every: 250k
  test_episodes: 4
