# Double DQN from pixels (extra: atari; not verified)
defaults:
  - override /environment: atari
  - override /agent: dqn
  - _self_

environment:
  id: ALE/Pong-v5
  num_envs: 4
agent:
  lr: 1e-4
  hidden: []
  batch_size: 32
  target_update_interval: 1000
  reward_clip: 1
exploration:
  epsilon: {start: 1, end: 0.01, over: 0.1}
schedule:
  heatup: 80k
  train: 10M
  test_every: 250k
  test_episodes: 4
