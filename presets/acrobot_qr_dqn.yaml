# QR-DQN swings the acrobot up
defaults:
  - acrobot_dqn
  - override /agent: qr_dqn
  - _self_

agent:
  atoms: 10
