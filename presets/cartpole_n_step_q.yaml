# N-step Q-learning on CartPole, from the latest steps only
defaults:
  - cartpole_dqn
  - override /agent: n_step_q
  - _self_
