# PPO with a KL penalty on CartPole
defaults:
  - cartpole_ppo
  - override /agent: ppo_kl
  - _self_

schedule:
  train: 25k
  test_episodes: 30
