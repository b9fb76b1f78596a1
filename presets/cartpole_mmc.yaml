# Mixed Monte Carlo on CartPole
defaults:
  - cartpole_dqn
  - override /agent: mmc
  - _self_
