# LSTM-DQN wins a generated TextWorld game (extra: textworld)
defaults:
  - override /environment: textworld
  - override /agent: dqn
  - override /memory: history
  - _self_

environment:
  num_envs: 4
agent:
  text_size: 20
  vocabulary: 500
  hidden: [64]
  lr: {start: 1e-2, end: 0}
  gamma: 0.8
  batch_size: 32
  double: false
  train_every: 8
  target_update_interval: 100
memory:
  capacity: 100k
  frames: 1
  positive_share: 0.25
exploration:
  epsilon: {start: 1, end: 0.2, over: 0.5}
schedule:
  train: 10k
  test_episodes: 1
  final_episodes: 1
expect:
  success: 1
