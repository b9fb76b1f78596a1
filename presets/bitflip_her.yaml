# DQN with hindsight reaches any goal of 20 bits
defaults:
  - override /environment: bitflip
  - override /agent: dqn
  - override /memory: hindsight
  - _self_

environment:
  num_envs: 16
agent:
  lr: {start: 3e-3, end: 0}
  gamma: 0.9
  hidden: [256]
  batch_size: 128
  train_every: 16
  gradient_steps: 2
  target_update_interval: 320
exploration:
  epsilon: 0.2
memory:
  capacity: 100k
schedule:
  train: 60k
  test_episodes: 100
  final_episodes: 1000
expect:
  success: 0.95
