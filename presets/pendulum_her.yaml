# One level with hindsight, on the task of pendulum_hac
defaults:
  - override /environment: goal_pendulum
  - override /agent: td3
  - override /memory: hindsight
  - override /exploration: ornstein_uhlenbeck
  - _self_

environment:
  num_envs: 8
agent:
  lr: {start: 2e-3, end: 0}
  gamma: 0.98
  tau: 0.05
  hidden: [64, 64]
  batch_size: 128
  train_every: 8
  gradient_steps: 3
  min_value: -50
  max_value: 0
exploration:
  deviation: {start: 0.5, end: 0.05, over: 0.5}
  pull: 0.05
memory:
  hindsight_share: 0.95
schedule:
  heatup: 4k
  train: 196k
  test_every: 10k
  test_episodes: 20
  final_episodes: 100
expect:
  success: 0.9
