# A2C balances a pole in MuJoCo (extra: mujoco)
defaults:
  - override /environment: gym
  - override /agent: a2c
  - _self_

environment:
  id: InvertedPendulum-v5
  num_envs: 8
agent:
  lr: {start: 2e-3, end: 0}
  gamma: 0.95
  gae_lambda: 0.7
  rollout_steps: 8
  normalize_advantages: true
  log_std_init: -1.5
schedule:
  train: 60k
  test_every: 1000
  test_episodes: 10
  stop_at: 1000
expect:
  return: 950
