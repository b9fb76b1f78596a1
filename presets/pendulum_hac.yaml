# Two levels swing the pendulum up, rewarded only at the top
defaults:
  - override /environment: goal_pendulum
  - override /agent: hac
  - _self_

environment:
  num_envs: 8
agent:
  subgoal_steps: 15
  tolerance: [0.054, 0.075] # as for the goal itself
  test_share: 0.2
  upper:
    lr: {start: 2e-3, end: 0}
    tau: 0.05
    hidden: [64, 64]
    batch_size: 128
    train_every: 8
    min_value: -20 # the penalty for a failed test
    max_value: 0
    target_noise: 0.05
  lower:
    lr: {start: 2e-3, end: 0}
    gamma: 0.9
    tau: 0.05
    hidden: [64, 64]
    batch_size: 128
    train_every: 4
    min_value: -10
    max_value: 0
exploration:
  deviation: 0.2
schedule:
  heatup: 4k
  train: 196k
  test_every: 10k
  test_episodes: 20
  final_episodes: 100
expect:
  success: 0.9
