# PPO teaches a one-legged robot to hop (extra: mujoco)
defaults:
  - override /environment: gym
  - override /agent: ppo
  - _self_

environment:
  id: Hopper-v5
  num_envs: 8
agent:
  lr: {start: 5e-4, end: 0}
  rollout_steps: 256
  batch_size: 64
  epochs: 10
  log_std_init: -0.7
schedule:
  train: 1M
  test_every: 50k
  test_episodes: 8
expect:
  return: 2400
