# A GRU learns to name a cue that it saw 20 steps ago
defaults:
  - override /environment: memory
  - override /agent: ppo
  - _self_

environment:
  num_envs: 64
agent:
  recurrent: gru
  recurrent_size: 32
  sequence_length: 21
  hidden: [32]
  lr: 5e-3
  rollout_steps: 21
  batch_size: 672
  epochs: 2
schedule:
  train: 80k
  test_episodes: 100
  final_episodes: 1000
expect:
  success: 0.99
