# ACER on CartPole
defaults:
  - override /environment: cartpole
  - override /agent: acer
  - _self_

environment:
  num_envs: 4
agent:
  lr: {start: 2e-3, end: 0}
  activation: tanh
  normalize_observations: true
  reward_scale: 0.1
  sequence_length: 32
  train_every: 16
schedule:
  train: 25k
  test_episodes: 30
expect:
  return: 475
