# One level with hindsight, on the task of pendulum_hac
defaults:
  - override /environment: goal_pendulum
  - override /agent: td3
  - override /memory: hindsight
  - _self_

environment:
  num_envs: 8
agent:
  lr: {start: 2e-3, end: 0}
  gamma: 0.98
  tau: 0.05
  hidden: [64, 64]
  batch_size: 128
  train_every: 4
  min_value: -50
  max_value: 0
exploration:
  deviation: 0.3
schedule:
  heatup: 4k
  train: 96k
  test_every: 10k
  test_episodes: 20
  final_episodes: 100
expect:
  success: 0.9
