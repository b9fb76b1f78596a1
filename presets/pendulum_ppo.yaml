# PPO with continuous actions on the pendulum
defaults:
  - override /environment: pendulum
  - override /agent: ppo
  - _self_

environment:
  num_envs: 16
agent:
  lr: {start: 2e-3, end: 0}
  gamma: 0.98
  rollout_steps: 64
  batch_size: 128
  epochs: 8
schedule:
  train: 200k
  test_episodes: 50
expect:
  return: -200
