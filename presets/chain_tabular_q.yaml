# Q-learning in a table passes up the chain's small reward for the far one
defaults:
  - override /environment: chain
  - override /agent: tabular_q
  - _self_

environment:
  num_envs: 32
agent:
  epsilon: 0.5
  step_size: 0.05
schedule:
  train: 60k
  test_every: null
expect:
  return: 3500
