# Persistent advantage learning on CartPole
defaults:
  - cartpole_dqn
  - override /agent: pal
  - _self_
