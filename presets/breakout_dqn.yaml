# Double DQN on MinAtar's small Breakout (extra: minatar; not verified)
defaults:
  - override /environment: minatar
  - override /agent: dqn
  - _self_

environment:
  id: MinAtar/Breakout-v1
agent:
  lr: 2.5e-4
  hidden: []
  batch_size: 32
  train_every: 1
  target_update_interval: 1000
memory:
  capacity: 100k
exploration:
  epsilon: {start: 1, end: 0.1, over: 0.02}
schedule:
  heatup: 5k
  train: 5M
  test_every: 100k
