name: CartPole-v1_ppo
seed: 0
device: cpu
threads: null
backend: eager
init_from: null
environment:
  _target_: rlexp.environments.gym.GymEnvironment
  num_envs: 2
  max_steps: null
  id: CartPole-v1
  kwargs: {}
  wrappers: []
  masks: true
  info_keys: {}
  workers: 0
test_environment: {}
agent:
  _target_: rlexp.agents.ppo.PPO
  hidden:
  - 8
  activation: tanh
  network: null
  normalize_observations: true
  reward_scale: 1.0
  reward_clip: null
  normalize_rewards: false
  reward_horizon: null
  lr:
    start: 0.01
    end: 0.0
    over: 1.0
    shape: linear
  gamma: 0.99
  batch_size: 16
  max_grad_norm: 0.5
  normalize_values: true
  rollout_steps: 16
  epochs: 10
  gae_lambda: 0.95
  log_std_init: -0.5
  clip_range: 0.2
  ent_coef: 0.0
  vf_coef: 0.5
memory:
  _target_: rlexp.memories.rollout.RolloutMemory
exploration:
  _target_: rlexp.exploration.stochastic.Stochastic
schedule:
  heatup: auto
  train: 400
  test_every: 100
  log_every: auto
  checkpoint_every: auto
  keep_checkpoints: 0
  test_episodes: 2
  final_episodes: null
  test_max_steps: 10000
  best_by: return
  best_is: highest
  stop_at: null
callbacks: []
expect: null
