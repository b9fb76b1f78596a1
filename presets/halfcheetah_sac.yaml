# SAC with the paper's settings (extra: mujoco; not verified)
defaults:
  - override /environment: gym
  - override /agent: sac
  - _self_

environment:
  id: HalfCheetah-v5
schedule:
  heatup: 10k
  train: 1M
  test_every: 50k
