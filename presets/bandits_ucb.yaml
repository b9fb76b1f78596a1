# UCB1 on new five-armed bandits, for 100 pulls each. It needs no training
defaults:
  - override /environment: bandits
  - override /agent: ucb
  - _self_

environment:
  episodes: 100
agent:
  optimism: 0.2
schedule:
  train: 0
  final_episodes: 20k
expect:
  return: 78
