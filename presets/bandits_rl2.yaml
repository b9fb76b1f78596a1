# RL²: a GRU learns to play new five-armed bandits, for 10 pulls each
defaults:
  - override /environment: bandits
  - override /agent: ppo
  - _self_

threads: 1
environment:
  num_envs: 512
  pays: regret
test_environment:
  pays: reward
agent:
  recurrent: gru
  recurrent_size: 32
  hidden: [32]
  normalize_observations: false
  gamma: 1
  gae_lambda: 0.8
  lr: {start: 1e-2, end: 0}
  ent_coef: {start: 0.02, end: 0}
  rollout_steps: 10
  sequence_length: 10
  batch_size: 1280
  epochs: 1
schedule:
  train: 5M
  test_episodes: 5000
  final_episodes: 20k
expect:
  return: 6.6
