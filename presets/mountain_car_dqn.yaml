# DQN drives the car up the hill
defaults:
  - override /environment: mountain_car
  - override /agent: dqn
  - _self_

environment:
  num_envs: 8
agent:
  lr: {start: 3e-3, end: 0}
  normalize_observations: true
  gamma: 0.98
  reward_scale: 0.1
  n_step: 3
  batch_size: 128
  train_every: 32
  gradient_steps: 12
  target_update_interval: 500
exploration:
  epsilon: {start: 1, end: 0.03, over: 0.05}
memory:
  capacity: 20k
schedule:
  train: 119k
  test_episodes: 100
expect:
  return: -105
