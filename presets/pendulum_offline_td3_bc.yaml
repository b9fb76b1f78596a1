# TD3+BC from 20,000 logged steps of a noisy script on the pendulum, or from memory.path
defaults:
  - override /environment: pendulum
  - override /agent: td3_bc
  - _self_

environment:
  num_envs: 10
memory:
  behaviour:
    script: {_target_: rlexp.logs.scripts.PendulumPump}
    steps: 20k
    explore: 0.5
agent:
  lr: {start: 3e-3, end: 0}
  gamma: 0.98
  tau: 0.02
  hidden: [64, 64]
  batch_size: 128
  alpha: 10
schedule:
  train: 15kupdates
  test_episodes: 50
expect:
  return: -200
