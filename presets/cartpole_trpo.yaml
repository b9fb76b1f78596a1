# TRPO balances CartPole
defaults:
  - override /environment: cartpole
  - override /agent: trpo
  - _self_

environment:
  num_envs: 16
agent:
  rollout_steps: 128
  batch_size: 256
  epochs: 4
  lr: 3e-3
schedule:
  train: 80k
expect:
  return: 500
