# A2C on CartPole
defaults:
  - override /environment: cartpole
  - override /agent: a2c
  - _self_

environment:
  num_envs: 4
agent:
  lr: {start: 3e-3, end: 0}
  gamma: 0.98
  ent_coef: 0.02
  rollout_steps: 64
  normalize_advantages: true
schedule:
  train: 100k
  test_episodes: 30
expect:
  return: 475
