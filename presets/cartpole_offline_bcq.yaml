# BCQ from 10,000 logged steps of a noisy reflex on CartPole, or from memory.path
defaults:
  - override /environment: cartpole
  - override /agent: bcq
  - _self_

environment:
  num_envs: 10
memory:
  behaviour:
    script: {_target_: rlexp.logs.scripts.CartPoleReflex}
    steps: 10k
    explore: 0.4
agent:
  lr: {start: 2e-3, end: 0}
  batch_size: 128
  gamma: 0.995
  n_step: 8
  threshold: 0.1
  target_update_interval: 50
schedule:
  train: 20kupdates
  test_episodes: 50
expect:
  return: 475
