# Both levels of routing learn together. Start it with init_from=RUN of tsp_path_solver
defaults:
  - tsp_hierarchical
  - override /agent: joint_ppo
  - _self_

environment:
  cities: 100
  fragment: 20
  new_share: 0.5
  num_envs: 16
test_environment:
  cities: 100
  fragment: ${environment.fragment}
agent:
  rollout_steps: 32
  batch_size: 64
  epochs: 5
schedule:
  train: 20k
expect:
  return: -9.3
