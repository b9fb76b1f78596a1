# PPO balances CartPole in seconds
defaults:
  - override /environment: cartpole
  - override /agent: ppo
  - _self_

environment:
  num_envs: 16
agent:
  lr: {start: 2e-3, end: 0}
  rollout_steps: 32
  batch_size: 128
  epochs: 6
schedule:
  train: 60k
expect:
  return: 475
