# Neural episodic control on CartPole, with keys that are linear in the observation
defaults:
  - override /environment: cartpole
  - override /agent: nec
  - _self_

environment:
  num_envs: 8
agent:
  lr: {start: 1e-2, end: 0}
  hidden: []
  normalize_observations: true
  key_size: 8
  entries: 1000
  neighbours: 50
  n_step: 30
  train_every: 32
exploration:
  epsilon: {start: 1, end: 0.1, over: 0.05}
schedule:
  train: 30k
  test_every: 750
  test_episodes: 20
expect:
  return: 300
