# Direct future prediction of the reward on CartPole
defaults:
  - override /environment: cartpole
  - override /agent: dfp
  - _self_

environment:
  num_envs: 4
agent:
  lr: {start: 3e-3, end: 0}
  normalize_observations: true
  horizons: [4, 8, 16, 32, 64, 128]
  train_every: 32
  gradient_steps: 4
schedule:
  heatup: 200
  train: 15k
  test_episodes: 30
expect:
  return: 475
