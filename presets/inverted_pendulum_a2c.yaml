# A2C balances a pole in MuJoCo (extra: mujoco)
defaults:
  - override /environment: gym
  - override /agent: a2c
  - _self_

environment:
  id: InvertedPendulum-v5
  num_envs: 4
agent:
  lr: {start: 3e-3, end: 0}
  gamma: 0.98
  rollout_steps: 32
  normalize_advantages: true
  log_std_init: -2
schedule:
  train: 25k
  test_episodes: 5
expect:
  return: 950
