# An attention model learns to order 20 cities between two fixed ends
defaults:
  - override /environment: paths
  - override /agent: pomo
  - _self_

agent:
  batch_size: 32
schedule:
  train: 64k
  test_episodes: 100
  final_episodes: 1000
expect:
  return: -3.71
