name: tsp_joint
seed: 0
device: cpu
threads: null
backend: eager
init_from: null
init_only: null
environment:
  _target_: rlexp.domains.routing.environments.Tours
  num_envs: 2
  max_steps: null
  fragment: 6
  new_share: 0.5
  kicks: 0
  cities: 20
  grid: 8
  extra_steps: 0
  pays: excess
test_environment:
  cities: 20
  fragment: 6
  kicks: 50
  pays: length
agent:
  _target_: rlexp.domains.routing.agents.JointPPO
  text_encoder: lstm
  text_size: 32
  vocabulary: 2000
  hidden:
  - 8
  activation: relu
  network:
    _target_: rlexp.domains.routing.networks.GridEncoder
    width: 2
  normalize_observations: false
  recurrent: null
  recurrent_size: 64
  reward_scale: 1.0
  reward_clip: null
  normalize_rewards: false
  reward_horizon: null
  lr:
    start: 0.01
    end: 0.0
    over: 1.0
    shape: linear
  gamma: 1.0
  batch_size: 16
  max_grad_norm: 0.5
  sequence_length: 16
  normalize_values: true
  rollout_steps: 32
  epochs: 5
  gae_lambda: 0.9
  log_std_init: -0.3
  ent_coef: 0.0
  vf_coef: 0.5
  clip_range: 0.2
  kl_target: null
  lower:
    _target_: rlexp.domains.routing.agents.POMO
    text_encoder: lstm
    text_size: 32
    vocabulary: 2000
    hidden:
    - 64
    - 64
    activation: relu
    network: null
    normalize_observations: false
    recurrent: null
    recurrent_size: 64
    reward_scale: 1.0
    reward_clip: null
    normalize_rewards: false
    reward_horizon: null
    lr:
      start: 0.0002
      end: 0.0
      over: 1.0
      shape: linear
    gamma: 0.99
    batch_size: 64
    max_grad_norm: 1.0
    sequence_length: 16
    train_every: 64
    gradient_steps: 1
    n_step: 1
    width: 16
    layers: 1
  buffer: 50
memory:
  _target_: rlexp.memories.rollout.RolloutMemory
exploration:
  _target_: rlexp.exploration.stochastic.Stochastic
  novelty: 0.0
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
tensorboard:
  histograms: false
  pictures: false
  videos: false
  transcripts: 3
  word_map: true
callbacks: []
expect:
  return: -9.3
