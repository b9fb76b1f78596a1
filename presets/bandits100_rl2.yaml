# RL² with 100 pulls, where it pays to explore
defaults: [bandits_rl2]

environment:
  episodes: 100
  num_envs: 128
agent:
  recurrent_size: 48
  gae_lambda: 0.9
  lr: {start: 3e-3, end: 0}
  rollout_steps: 100
  sequence_length: 25
  batch_size: 1600
schedule:
  train: 100M
  test_episodes: 10k
expect:
  return: 78
