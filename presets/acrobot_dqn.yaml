# DQN swings the acrobot up
defaults:
  - override /environment: acrobot
  - override /agent: dqn
  - _self_

environment:
  num_envs: 8
agent:
  lr: {start: 3e-3, end: 0}
  reward_scale: 0.1
  n_step: 3
  batch_size: 128
  train_every: 32
  gradient_steps: 16
  target_update_interval: 250
  double: false
exploration:
  epsilon: {start: 1, end: 0.1, over: 0.3}
memory:
  capacity: 30k
schedule:
  train: 99k
  test_every: 5k
  test_episodes: 200
expect:
  return: -83
