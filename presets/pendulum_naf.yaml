# NAF on the pendulum
defaults:
  - override /environment: pendulum
  - override /agent: naf
  - _self_

agent:
  lr: {start: 1.5e-3, end: 0}
  reward_scale: 0.1
  gamma: 0.98
  batch_size: 128
memory:
  capacity: 100k
schedule:
  train: 19k
  test_episodes: 50
expect:
  return: -175
