# PPO drives the car up the hill, with a reward for novelty at first
defaults:
  - override /environment: mountain_car
  - override /agent: ppo
  - _self_

environment:
  num_envs: 32
agent:
  lr: {start: 2e-3, end: 0}
  gae_lambda: 0.98
  rollout_steps: 64
  batch_size: 256
  epochs: 4
exploration:
  novelty: {start: 1, end: 0, over: 0.3}
schedule:
  train: 500k
  test_episodes: 100
expect:
  return: -112
