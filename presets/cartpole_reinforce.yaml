# REINFORCE with a baseline on CartPole
defaults:
  - override /environment: cartpole
  - override /agent: reinforce
  - _self_

environment:
  num_envs: 4
agent:
  lr: {start: 2e-2, end: 0}
  hidden: [32, 32]
  rollout_steps: 128
schedule:
  train: 50k
  test_episodes: 30
expect:
  return: 475
