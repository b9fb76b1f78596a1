# DQN swings the acrobot up
defaults:
  - override /environment: acrobot
  - override /agent: dqn
  - _self_

environment:
  num_envs: 8
agent:
  lr: {start: 2e-3, end: 0}
  hidden: [128, 128]
  reward_scale: 0.3
  n_step: 2
  double: false
  batch_size: 128
  train_every: 32
  gradient_steps: 32
  target_update_interval: 128
exploration:
  epsilon: {start: 1, end: 0.02, over: 0.5}
memory:
  capacity: 100k
schedule:
  train: 99k
  test_every: 5k
  test_episodes: 200
expect:
  return: -83
