# Wolpertinger chooses among 1,001 torques for the pendulum
defaults:
  - override /environment: gym
  - override /agent: wolpertinger
  - _self_

environment:
  id: Pendulum-v1
  wrappers: [{_target_: gymnasium.wrappers.DiscretizeAction, bins: 1001}]
agent:
  lr: {start: 3e-3, end: 0}
  gamma: 0.98
  tau: 0.02
  hidden: [64, 64]
  batch_size: 128
  n_step: 3
memory:
  capacity: 100k
schedule:
  train: 14k
  test_episodes: 20
expect:
  return: -175
