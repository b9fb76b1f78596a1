# QR-DQN swings the acrobot up
defaults:
  - acrobot_dqn
  - override /agent: qr_dqn
  - _self_

agent:
  atoms: 10
  reward_scale: 1
  n_step: 1
  gradient_steps: 32
  hidden: [128, 128]
  lr: {start: 1.5e-3, end: 0}
exploration:
  epsilon: {start: 1, end: 0.1, over: 0.12}
memory:
  capacity: 50k
expect:
  return: -83
