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
  normalize_observations: true
  gamma: 0.98
  n_step: 3
  tau: 0.02
memory:
  capacity: 100k
schedule:
  train: 25k
  test_every: 1000
  test_episodes: 10
  stop_at: 1000
expect:
  return: 950
