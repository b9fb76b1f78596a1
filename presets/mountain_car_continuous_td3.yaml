# TD3 drives the car up the hill, which drifting noise helps it to find
defaults:
  - override /environment: mountain_car_continuous
  - override /agent: td3
  - override /exploration: ornstein_uhlenbeck
  - _self_

environment:
  num_envs: 8
agent:
  lr: {start: 1e-3, end: 0}
  gamma: 0.998
  tau: 0.02
  hidden: [64, 64]
  batch_size: 128
  normalize_observations: true
  n_step: 10
  train_every: 8
exploration:
  deviation: {start: 0.5, end: 0.05}
memory:
  capacity: 100k
schedule:
  train: 60k
  test_episodes: 30
expect:
  return: 93
