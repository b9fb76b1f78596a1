# SAC on the pendulum
defaults:
  - override /environment: pendulum
  - override /agent: sac
  - _self_

agent:
  lr: 2e-3
  hidden: [64, 64]
  batch_size: 128
memory:
  capacity: 100k
schedule:
  train: 10k
  test_episodes: 50
expect:
  return: -175
