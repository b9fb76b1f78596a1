# PPO with continuous actions on the pendulum
defaults:
  - override /environment: pendulum
  - override /agent: ppo
  - _self_

environment:
  num_envs: 16
agent:
  lr: {start: 1.5e-3, end: 0}
  activation: relu
  log_std_init: 0
  gamma: 0.97
  gae_lambda: 0.9
  rollout_steps: 64
  batch_size: 128
  epochs: 20
schedule:
  train: 100k
  test_every: 5k
  test_episodes: 50
expect:
  return: -180
