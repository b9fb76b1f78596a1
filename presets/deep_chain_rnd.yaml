# A reward for novelty leads DQN to the chain's far end
defaults:
  - override /environment: deep_chain
  - override /agent: dqn
  - _self_

environment:
  num_envs: 4
agent:
  lr: 3e-3
  gamma: 0.95
  hidden: [32]
  train_every: 8
  target_update_interval: 64
exploration:
  novelty: {start: 1, end: 0, over: 0.8}
memory:
  capacity: 2000  # rewards for novelty go stale
schedule:
  heatup: 0
  train: 60k
  test_episodes: 1
expect:
  return: 10
