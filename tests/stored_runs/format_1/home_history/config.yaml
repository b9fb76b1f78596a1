name: home_dqn
seed: 0
device: cpu
threads: null
backend: eager
init_from: null
init_only: null
environment:
  _target_: rlexp.domains.text.home.Home
  num_envs: 2
  max_steps: null
  world: null
  layout: null
  quests: 1
test_environment: {}
agent:
  _target_: rlexp.agents.dqn.DQN
  text_encoder: lstm
  text_size: 4
  vocabulary: 80
  hidden:
  - 8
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
    start: 0.01
    end: 0.0
    over: 1.0
    shape: linear
  gamma: 0.99
  batch_size: 16
  max_grad_norm: 10.0
  sequence_length: 16
  train_every: 4
  gradient_steps: 1
  n_step: 1
  target_update_interval: 250
  double: true
  dueling: false
  head: scalar
  atoms: 51
  value_range: null
  members: 1
  member_share: 1.0
  advantage_learning: null
  persistent: true
  monte_carlo: null
memory:
  _target_: rlexp.memories.replay.ReplayMemory
  capacity: 150
  frames: 4
  spacing: even
  stride: 1
  padding: zeros
  with_actions: true
  draw: uniform
  priority_exponent: 0.6
  importance:
    start: 0.4
    end: 1.0
    over: 1.0
    shape: linear
  balance_by: action
  positive_share: 0.25
  keep_nonterminal: 1.0
  keep_unrewarded: 1.0
  whole_episodes: false
  hindsight: null
  hindsight_share: 0.8
exploration:
  _target_: rlexp.exploration.epsilon_greedy.EpsilonGreedy
  novelty: 0.0
  epsilon:
    start: 1.0
    end: 0.05
    over: 0.1
    shape: linear
schedule:
  heatup: 40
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
expect: null
