# C51 learns a histogram of returns on CartPole
defaults:
  - cartpole_dqn
  - override /agent: c51
  - _self_

agent:
  lr: {start: 1e-2, end: 0}
  atoms: 21
  value_range: [0, 100]
