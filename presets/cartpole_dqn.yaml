# Double DQN on CartPole
defaults:
  - override /environment: cartpole
  - override /agent: dqn
  - _self_

environment:
  num_envs: 4
agent:
  lr: {start: 2e-3, end: 0}
  hidden: [64, 64]
  n_step: 20
  normalize_observations: true
  train_every: 32
  gradient_steps: 8
  target_update_interval: 256
memory:
  capacity: 100k
exploration:
  epsilon: {start: 1, end: 0.04, over: 0.2}
schedule:
  train: 50k
expect:
  return: 475
