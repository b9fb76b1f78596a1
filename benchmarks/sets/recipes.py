"""The peers' published settings, each with its source. Where a row departs from it, it says so."""

from dataclasses import replace

from benchmarks.algorithms import DQN, PPO, SAC, Linear
from benchmarks.rows import ACROBOT, CARTPOLE, LUNAR_LANDER, PENDULUM, Row

# RL Baselines3 Zoo (DLR-RM/rl-baselines3-zoo), hyperparams/ppo.yml, dqn.yml and sac.yml, over SB3's
# defaults. SBX is trained from the same files.
ZOO_CARTPOLE_PPO = Row(
    PPO(
        lr=Linear(1e-3, 0.0),
        gamma=0.98,
        batch_size=256,
        rollout_steps=32,
        epochs=20,
        gae_lambda=0.8,
        clip_range=Linear(0.2, 0.0),
    ),
    CARTPOLE,
    num_envs=8,
    steps=100_096,
)
ZOO_CARTPOLE_DQN = Row(
    DQN(
        lr=2.3e-3,
        hidden=(256, 256),
        train_every=256,
        gradient_steps=128,
        target_update_interval=10,
        epsilon=Linear(1.0, 0.04, over=0.16),
    ),
    CARTPOLE,
    num_envs=1,
    steps=50_176,
    heatup=1_024,
)
ZOO_ACROBOT_PPO = Row(
    PPO(
        normalize_observations=True,
        normalize_rewards=True,
        rollout_steps=256,
        epochs=4,
        gae_lambda=0.94,
    ),
    ACROBOT,
    num_envs=16,
    steps=1_000_000,
)
ZOO_PENDULUM_SAC = Row(SAC(batch_size=256, hidden=(256, 256)), PENDULUM, 1, 20_000, heatup=100)
ZOO_LUNAR_LANDER_PPO = Row(
    PPO(gamma=0.999, rollout_steps=1024, epochs=4, gae_lambda=0.98, ent_coef=0.01),
    LUNAR_LANDER,
    num_envs=16,
    steps=1_000_000,
)
ZOO_LUNAR_LANDER_DQN = Row(
    DQN(
        lr=6.3e-4,
        batch_size=128,
        hidden=(256, 256),
        capacity=50_000,
        gradient_steps=4,
        target_update_interval=250,
        epsilon=Linear(1.0, 0.1, over=0.12),
    ),
    LUNAR_LANDER,
    num_envs=1,
    steps=100_000,
)

# keraJLi/rejax, configs/gymnax/cartpole.yaml, acrobot.yaml and pendulum.yaml.
_REJAX_PPO = PPO(lr=7.5e-4, batch_size=100, rollout_steps=100, epochs=5, ent_coef=0.01)
REJAX_CARTPOLE_PPO = Row(_REJAX_PPO, CARTPOLE, 5, 100_000)
REJAX_ACROBOT_PPO = Row(replace(_REJAX_PPO, normalize_observations=True), ACROBOT, 5, 100_000)
REJAX_PENDULUM_SAC = Row(
    SAC(
        lr=1e-2,
        batch_size=256,
        activation="silu",
        normalize_observations=True,
        capacity=10_000,
        tau=0.02,
    ),
    PENDULUM,
    num_envs=1,
    steps=10_000,
    heatup=256,
)

# thu-ml/tianshou, examples/box2d/acrobot_dualdqn.py and lunarlander_dqn.py, and
# test/discrete/test_dqn.py and test/continuous/test_sac_with_il.py. Their falling epsilons are
# made straight lines, and their target periods, which count updates, are turned into steps.
_TIANSHOU_DQN = DQN(max_grad_norm=None, capacity=20_000, n_step=3, double=True)
_STREAMS = {"dueling_hidden": [128, 128]}
TIANSHOU_CARTPOLE_DQN = Row(
    replace(
        _TIANSHOU_DQN,
        gamma=0.9,
        hidden=(128, 128, 128, 128),
        train_every=10,
        target_update_interval=320 * 10,
        epsilon=Linear(0.1, 0.01, over=0.5),
    ),
    CARTPOLE,
    num_envs=10,  # so that a collection is one step of each
    steps=100_000,
    heatup=640,
)
TIANSHOU_ACROBOT_DQN = Row(
    replace(
        _TIANSHOU_DQN,
        gamma=0.95,
        hidden=(128,),
        dueling=True,
        train_every=100,
        target_update_interval=320 * 100,
        epsilon=Linear(0.5, 0.25, over=0.5),
    ),
    ACROBOT,
    num_envs=10,
    steps=1_000_000,
    heatup=640,
    extras=_STREAMS,
)
TIANSHOU_LUNAR_LANDER_DQN = Row(
    replace(
        _TIANSHOU_DQN,
        lr=0.013,
        batch_size=128,
        hidden=(128, 128),
        dueling=True,
        capacity=100_000,
        n_step=4,
        train_every=16,
        target_update_interval=500 * 16,
        epsilon=Linear(0.73, 0.01, over=0.5),
    ),
    LUNAR_LANDER,
    num_envs=16,
    steps=800_000,
    heatup=2_048,
    extras=_STREAMS,
)
TIANSHOU_PENDULUM_SAC = Row(
    SAC(hidden=(128, 128), capacity=20_000, train_every=10, n_step=3),
    PENDULUM,
    num_envs=10,
    steps=240_000,
    extras={"temperature_lr": 3e-4},
)

# pytorch/rl, sota-implementations/dqn/config_cartpole.yaml.
TORCHRL_CARTPOLE_DQN = Row(
    DQN(
        lr=2.5e-4,
        batch_size=128,
        hidden=(120, 84),
        capacity=10_000,
        train_every=1_000,
        gradient_steps=100,
        epsilon=Linear(1.0, 0.05, over=0.5),
    ),
    CARTPOLE,
    num_envs=1,
    steps=500_000,
    heatup=10_000,
    extras={"updates_between_targets": 50},
)
