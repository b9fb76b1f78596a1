# QR-DQN learns the quantiles of returns on CartPole
defaults:
  - cartpole_dqn
  - override /agent: qr_dqn
  - _self_

agent:
  lr: {start: 1e-2, end: 0}
  atoms: 10
