# Double DQN on CartPole
defaults:
  - override /environment: cartpole
  - override /agent: dqn
  - _self_

environment:
  num_envs: 4
agent:
  lr: {start: 3e-3, end: 0}
  n_step: 20
  normalize_observations: true
  train_every: 32
  gradient_steps: 4
  target_update_interval: 256
schedule:
  heatup: 200
  train: 49k
  test_every: 3500
  test_episodes: 50
expect:
  return: 475
