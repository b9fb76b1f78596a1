# LSTM-DQN reads its quest in Home world and completes it
defaults:
  - override /environment: home
  - override /agent: dqn
  - override /memory: history
  - _self_

environment:
  num_envs: 8
agent:
  text_size: 20
  vocabulary: 200
  hidden: [64]
  lr: {start: 1e-2, end: 0}
  gamma: 0.5
  double: false
  train_every: 8
  target_update_interval: 200
memory:
  capacity: 100k
  frames: 1
  positive_share: 0.25
exploration:
  epsilon: {start: 1, end: 0.2, over: 0.5}
schedule:
  train: 24k
  test_episodes: 200
  final_episodes: 1000
expect:
  success: 1
  return: 0.98
