# DDPG balances a pole in MuJoCo (extra: mujoco)
defaults:
  - override /environment: gym
  - override /agent: ddpg
  - override /exploration: additive_noise
  - _self_

environment:
  id: InvertedPendulum-v5
agent:
  lr: 1e-3
  hidden: [64, 64]
  batch_size: 128
  n_step: 5
  tau: 0.02
memory:
  capacity: 100k
schedule:
  train: 8k
  test_episodes: 5
expect:
  return: 950
