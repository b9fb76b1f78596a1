# PPO balances a pole in MuJoCo (extra: mujoco)
defaults:
  - override /environment: gym
  - override /agent: ppo
  - _self_

environment:
  id: InvertedPendulum-v5
  num_envs: 8
agent:
  lr: {start: 2e-3, end: 0}
  gamma: 0.98
  rollout_steps: 32
  batch_size: 64
  epochs: 8
  log_std_init: -1.5
schedule:
  train: 25k
  test_episodes: 5
expect:
  return: 950
