# Rainbow on CartPole
defaults:
  - cartpole_c51
  - override /agent: rainbow
  - _self_

agent:
  n_step: 40
exploration:
  deviation: 0.2
