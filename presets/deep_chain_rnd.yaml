# A reward for novelty leads DQN to the chain's far end
defaults:
  - override /environment: deep_chain
  - override /agent: dqn
  - _self_

environment:
  num_envs: 32
agent:
  lr: 3e-3
  gamma: 0.95
  hidden: [32]
  train_every: 8
  target_update_interval: 64
exploration:
  epsilon: 0.1
  novelty: {start: 1, end: 0, over: 0.8}
memory:
  capacity: 5000  # rewards for novelty go stale
schedule:
  heatup: 0
  train: 100k
  test_episodes: 1
expect:
  return: 10
