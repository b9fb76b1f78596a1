name: cartpole_rainbow
seed: 0
device: cpu
threads: null
backend: eager
init_from: null
environment:
  _target_: rlexp.environments.classic_control.CartPole
  num_envs: 2
  max_steps: null
test_environment: {}
agent:
  _target_: rlexp.agents.dqn.DQN
  hidden:
  - 8
  activation: relu
  network: null
  normalize_observations: false
  recurrent: lstm
  recurrent_size: 4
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
  sequence_length: 4
  train_every: 4
  gradient_steps: 1
  n_step: 3
  target_update_interval: 250
  double: true
  dueling: true
  head: categorical
  atoms: 5
  value_range: null
  members: 1
  member_share: 1.0
  advantage_learning: null
  persistent: true
  monte_carlo: null
memory:
  _target_: rlexp.memories.replay.ReplayMemory
  capacity: 150
  draw: prioritized
  priority_exponent: 0.6
  importance:
    start: 0.4
    end: 1.0
    over: 1.0
    shape: linear
  balance_by: action
  whole_episodes: false
  hindsight: null
  hindsight_share: 0.8
exploration:
  _target_: rlexp.exploration.greedy.NoisyLayers
  novelty: 0.0
  deviation: 0.5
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
callbacks: []
expect: null
