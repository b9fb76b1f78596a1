name: cartpole_offline_bcq
seed: 0
device: cpu
threads: null
backend: eager
init_from: null
init_only: null
environment:
  _target_: rlexp.environments.classic_control.CartPole
  num_envs: 2
  max_steps: null
test_environment: {}
agent:
  _target_: rlexp.agents.bcq.BCQ
  text_encoder: lstm
  text_size: 32
  vocabulary: 2000
  hidden:
  - 8
  activation: relu
  network: null
  normalize_observations: true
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
  gamma: 0.995
  batch_size: 16
  max_grad_norm: 10.0
  sequence_length: 16
  train_every: 4
  gradient_steps: 1
  n_step: 8
  target_update_interval: 50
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
  conservatism: null
  threshold: 0.1
memory:
  _target_: rlexp.logs.dataset.DatasetMemory
  capacity: 1000000
  frames: 1
  spacing: even
  stride: 1
  padding: zeros
  with_actions: false
  draw: uniform
  priority_exponent: 0.6
  importance:
    start: 0.4
    end: 1.0
    over: 1.0
    shape: linear
  balance_by: action
  positive_share: 0.0
  keep_nonterminal: 1.0
  keep_unrewarded: 1.0
  whole_episodes: false
  hindsight: null
  hindsight_share: 0.8
  path: null
  columns:
    episode: null
    step: null
    observation: []
    action: []
    reward: null
    terminated: null
    truncated: null
    done: null
    probability: null
    ignore: []
  labels: []
  continuous: null
  decimal: null
  behaviour:
    script:
      _target_: rlexp.logs.scripts.CartPoleReflex
    steps: 600
    explore: 0.4
  held_out: 0.2
  bandwidth: 0.2
exploration:
  _target_: rlexp.exploration.epsilon_greedy.EpsilonGreedy
  novelty: 0.0
  epsilon:
    start: 1.0
    end: 0.05
    over: 0.1
    shape: linear
schedule:
  heatup: null
  train: 400updates
  test_every: 100updates
  log_every: auto
  checkpoint_every: auto
  keep_checkpoints: 0
  test_episodes: 2
  final_episodes: 2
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
  return: 475.0
