# Bootstrapped DQN on CartPole
defaults:
  - cartpole_dqn
  - override /agent: bootstrapped_dqn
  - _self_
