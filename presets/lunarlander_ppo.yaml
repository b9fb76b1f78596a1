# PPO lands on the moon (extra: box2d)
defaults:
  - override /environment: gym
  - override /agent: ppo
  - _self_

environment:
  id: LunarLander-v3
  num_envs: 16
agent:
  lr: {start: 1e-3, end: 0}
  gamma: 0.999
  gae_lambda: 0.98
  ent_coef: 0.01
  rollout_steps: 256
  batch_size: 64
  epochs: 10
schedule:
  train: 1M
  test_episodes: 32
expect:
  return: 240
