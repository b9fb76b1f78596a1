# Bootstrapped DQN finds the reward at the chain's far end
defaults:
  - override /environment: deep_chain
  - override /agent: bootstrapped_dqn
  - _self_

environment:
  num_envs: 4
agent:
  # With a linear layer, a low rate and small rewards, the members keep their first, random
  # values of an action until it has been tried. Those lead them on.
  hidden: []
  lr: 3e-4
  reward_scale: 0.01
  train_every: 8
  gradient_steps: 8
  target_update_interval: 16
schedule:
  heatup: 0
  train: 60k
  test_episodes: 1
expect:
  return: 10
