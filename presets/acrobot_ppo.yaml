# PPO swings the acrobot up
defaults:
  - override /environment: acrobot
  - override /agent: ppo
  - _self_

environment:
  num_envs: 32
agent:
  lr: {start: 2e-3, end: 0}
  gae_lambda: 0.94
  rollout_steps: 64
  batch_size: 256
  epochs: 4
schedule:
  train: 1M
  test_episodes: 200
expect:
  return: -78
