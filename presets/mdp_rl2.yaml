# RL² on random MDPs, with 10 episodes in each
defaults:
  - bandits100_rl2
  - override /environment: mdps
  - _self_

environment:
  episodes: 10
agent:
  recurrent: null
  network: {_target_: rlexp.domains.meta.networks.PairMemory}
  hidden: [64]
  activation: relu
  gae_lambda: 0.9
  lr: {start: 1e-2, end: 0}
schedule:
  train: 2M
  test_episodes: 1000
expect:
  return: 152
