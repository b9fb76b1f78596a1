# TD3 on the pendulum
defaults:
  - override /environment: pendulum
  - override /agent: td3
  - _self_

agent:
  lr: {start: 3e-3, end: 0}
  gamma: 0.98
  tau: 0.02
  hidden: [64, 64]
  batch_size: 128
  n_step: 3
exploration:
  deviation: 0.2
memory:
  capacity: 100k
schedule:
  train: 14k
  test_episodes: 50
expect:
  return: -175
