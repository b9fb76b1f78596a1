# PPO learns where to grow a tour, and a local search orders each fragment
defaults:
  - override /environment: tours
  - override /agent: ppo
  - _self_

environment: # a scale model of the tests, four times as fast to play
  cities: 250
  fragment: 50
  kicks: 0
  grid: 8
  pays: excess
  num_envs: 32
test_environment:
  cities: 1000
  fragment: 200
  kicks: 50
  pays: length
agent:
  network:
    _target_: rlexp.domains.routing.networks.GridEncoder
  hidden: [64]
  activation: relu
  normalize_observations: false
  gamma: 1
  gae_lambda: 0.9
  lr: {start: 1e-3, end: 0}
  log_std_init: -0.3
  rollout_steps: 64
  batch_size: 256
  epochs: 3
schedule:
  train: 300k
  test_every: null
  test_episodes: 100
expect:
  return: -24.4
