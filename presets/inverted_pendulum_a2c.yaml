# A2C balances a pole in MuJoCo (extra: mujoco)
defaults:
  - override /environment: gym
  - override /agent: a2c
  - _self_

environment:
  id: InvertedPendulum-v5
  num_envs: 16
agent:
  lr: {start: 2e-3, end: 0}
  gamma: 0.98
  gae_lambda: 0.9
  activation: relu
  rollout_steps: 4
  normalize_advantages: true
  log_std_init: -1.5
schedule:
  train: 40k
  test_episodes: 5
expect:
  return: 950
