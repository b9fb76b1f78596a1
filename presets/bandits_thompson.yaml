# Thompson sampling on new five-armed bandits, for 100 pulls each. It needs no training
defaults:
  - override /environment: bandits
  - override /agent: thompson
  - _self_

environment:
  episodes: 100
schedule:
  train: 0
  final_episodes: 20k
expect:
  return: 74.6
