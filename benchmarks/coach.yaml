# Coach's own checks: a test return (the mark), and the episodes that it allows for reaching it.
# A task's overrides apply to all its rows. A row may add `overrides` or have a `mark` of its own.
CartPole:
  mark: 150
  overrides: [environment.max_steps=200, schedule.test_every=5episodes, schedule.test_episodes=30]
  rows:
    - {agent: N-step Q, preset: cartpole_n_step_q, allowed: 200}
    - {agent: DQN, preset: cartpole_dqn, allowed: 250}
    - {agent: PAL, preset: cartpole_pal, allowed: 250}
    - {agent: QR-DQN, preset: cartpole_qr_dqn, allowed: 250}
    - {agent: Rainbow, preset: cartpole_rainbow, allowed: 250}
    - {agent: Dueling DQN, preset: cartpole_dqn, allowed: 300, overrides: [agent.dueling=true]}
    - {agent: NEC, preset: cartpole_nec, allowed: 300}
    - {agent: A2C, preset: cartpole_a2c, allowed: 300}
    - {agent: ACER, preset: cartpole_acer, allowed: 300}
    - {agent: PPO, preset: cartpole_ppo, allowed: 400}
    - {agent: REINFORCE, preset: cartpole_reinforce, allowed: 550, mark: 130}
    - {agent: DFP, preset: cartpole_dfp, allowed: 250, mark: 120}
InvertedPendulum:
  mark: 400
  overrides: [schedule.test_every=20episodes, schedule.test_episodes=5]
  rows:
    - {agent: A2C, preset: inverted_pendulum_a2c, allowed: 1000}
    - {agent: PPO, preset: inverted_pendulum_ppo, allowed: 1000}
    - {agent: SAC, preset: inverted_pendulum_sac, allowed: 2200}
    - {agent: DDPG, preset: inverted_pendulum_ddpg, allowed: 3000}
