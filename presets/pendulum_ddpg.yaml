# DDPG on the pendulum
defaults:
  - pendulum_td3
  - override /agent: ddpg
  - _self_
