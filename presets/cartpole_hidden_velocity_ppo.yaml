# A GRU balances CartPole from the cart's place and the pole's angle alone
defaults:
  - override /environment: gym
  - override /agent: ppo
  - _self_

environment:
  id: CartPole-v1
  wrappers: [{_target_: rlexp.filters.observations.Select, indices: [0, 2]}]
  num_envs: 32
agent:
  recurrent: gru
  recurrent_size: 32
  sequence_length: 8
  hidden: [64]
  activation: relu
  lr: {start: 5e-3, end: 0}
  gamma: 0.98
  gae_lambda: 0.9
  rollout_steps: 32
  batch_size: 512
  epochs: 8
schedule:
  train: 120k
expect:
  return: 475
