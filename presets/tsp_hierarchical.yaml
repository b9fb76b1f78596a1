# PPO learns where to grow a tour of 1,000 cities, and a local search orders each fragment
defaults:
  - override /environment: tours
  - override /agent: ppo
  - _self_

environment:
  kicks: 0 # enough to learn from, in a third of the time
  pays: excess
test_environment:
  pays: length
  kicks: 50
agent:
  network:
    _target_: rlexp.domains.routing.networks.GridEncoder
  hidden: [64]
  activation: relu
  normalize_observations: false
  gamma: 1
  gae_lambda: 0.8
  lr: {start: 1e-3, end: 0}
  log_std_init: -0.3
  rollout_steps: 64
  batch_size: 256
  epochs: 3
schedule:
  train: 100k
  test_every: null
  test_episodes: 100
expect:
  return: -24.5
