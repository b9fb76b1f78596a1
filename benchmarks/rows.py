"""The work to be timed. Every side derives its settings from these rows.

Both venvs import this file, so it uses the standard library only. Settings carry rlexp's names.
"""

from dataclasses import dataclass, replace
from typing import Literal, Self

# Every side ends by playing this many greedy episodes with its final policy, in one batch.
TEST_EPISODES = 100


@dataclass(frozen=True)
class Linear:
    """A value that goes from `start` to `end` over the first fraction `over` of training."""

    start: float
    end: float
    over: float = 1.0


@dataclass(frozen=True, kw_only=True)
class Agent:
    lr: float | Linear
    gamma: float
    batch_size: int
    hidden: tuple[int, ...]
    activation: Literal["tanh", "relu"]
    max_grad_norm: float | None
    normalize_observations: bool = False
    normalize_rewards: bool = False


@dataclass(frozen=True, kw_only=True)
class PPO(Agent):
    rollout_steps: int
    epochs: int
    gae_lambda: float
    clip_range: float | Linear
    ent_coef: float = 0.0
    vf_coef: float = 0.5


@dataclass(frozen=True, kw_only=True)
class RecurrentPPO(PPO):
    """Actor and critic share one LSTM, and a sequence is a copy's whole rollout."""

    recurrent_size: int


@dataclass(frozen=True, kw_only=True)
class OffPolicy(Agent):
    capacity: int
    train_every: int
    gradient_steps: int


@dataclass(frozen=True, kw_only=True)
class DQN(OffPolicy):
    target_update_interval: int
    epsilon: Linear


@dataclass(frozen=True, kw_only=True)
class SAC(OffPolicy):
    tau: float


@dataclass(frozen=True, kw_only=True)
class Row:
    agent: PPO | DQN | SAC
    env_id: str
    num_envs: int
    steps: int  # over all copies, heatup included
    heatup: int = 0
    builtin: str | None = None  # rlexp's own version of the environment
    preset: str | None = None  # an rlexp preset for the same task, to be timed as it ships
    peers: tuple[str, ...] = ("sb3", "sbx", "rejax")

    @property
    def algorithm(self) -> str:
        return type(self.agent).__name__

    @property
    def cycle_steps(self) -> int:
        """Environment steps between one round of updates and the next."""
        if isinstance(self.agent, PPO):
            return self.num_envs * self.agent.rollout_steps
        return self.agent.train_every

    @property
    def minibatches(self) -> int:
        """Updates in one of PPO's epochs."""
        return self.cycle_steps // self.agent.batch_size

    def scaled(self, scale: float) -> Self:
        """The same work, shorter or longer. Whole cycles only: libraries round a part variously."""
        cycles = max(1, round(scale * (self.steps - self.heatup) / self.cycle_steps))
        return replace(self, steps=self.heatup + cycles * self.cycle_steps)


_PRESET_PPO = PPO(
    lr=Linear(5e-4, 0.0),
    gamma=0.99,
    batch_size=64,
    hidden=(64, 64),
    activation="tanh",
    max_grad_norm=0.5,
    normalize_observations=True,
    rollout_steps=256,
    epochs=10,
    gae_lambda=0.95,
    clip_range=0.2,
)

# RL Baselines3 Zoo's recipes, with B, C and D cut short; then the start of two rlexp presets.
# G is A with an LSTM in place of the first layer, over twice the copies.
ROWS = {
    "A": Row(
        env_id="CartPole-v1",
        builtin="cartpole",
        preset="cartpole_ppo",
        num_envs=8,
        steps=100_096,
        agent=PPO(
            lr=Linear(1e-3, 0.0),
            gamma=0.98,
            batch_size=256,
            hidden=(64, 64),
            activation="tanh",
            max_grad_norm=0.5,
            rollout_steps=32,
            epochs=20,
            gae_lambda=0.8,
            clip_range=Linear(0.2, 0.0),
        ),
    ),
    "B": Row(
        env_id="Acrobot-v1",
        builtin="acrobot",
        num_envs=16,
        steps=65_536,
        agent=PPO(
            lr=3e-4,
            gamma=0.99,
            batch_size=64,
            hidden=(64, 64),
            activation="tanh",
            max_grad_norm=0.5,
            normalize_observations=True,
            normalize_rewards=True,
            rollout_steps=256,
            epochs=4,
            gae_lambda=0.94,
            clip_range=0.2,
        ),
    ),
    "C": Row(
        env_id="CartPole-v1",
        builtin="cartpole",
        peers=("sb3", "sbx"),  # rejax fixes DQN's width at 64
        num_envs=1,
        steps=20_224,
        heatup=1_024,  # a multiple of train_every, so that all sides update at the same steps
        agent=DQN(
            lr=2.3e-3,
            gamma=0.99,
            batch_size=64,
            hidden=(256, 256),
            activation="relu",
            max_grad_norm=10.0,
            capacity=100_000,
            train_every=256,
            gradient_steps=128,
            target_update_interval=10,
            epsilon=Linear(1.0, 0.04, over=0.16),
        ),
    ),
    "D": Row(
        env_id="Pendulum-v1",
        builtin="pendulum",
        num_envs=1,
        steps=3_000,
        heatup=100,
        agent=SAC(
            lr=1e-3,
            gamma=0.99,
            batch_size=256,
            hidden=(256, 256),
            activation="relu",
            max_grad_norm=None,
            capacity=100_000,
            train_every=1,
            gradient_steps=1,
            tau=0.005,
        ),
    ),
    "E": Row(
        env_id="LunarLander-v3",
        peers=("sb3",),
        num_envs=16,
        steps=20_480,
        agent=replace(_PRESET_PPO, lr=Linear(1e-3, 0), gamma=0.999, gae_lambda=0.98, ent_coef=0.01),
    ),
    "F": Row(env_id="Hopper-v5", peers=("sb3",), num_envs=8, steps=20_480, agent=_PRESET_PPO),
    "G": Row(
        env_id="CartPole-v1",
        builtin="cartpole",
        peers=("sb3",),
        num_envs=16,
        steps=28_672,
        agent=RecurrentPPO(
            lr=Linear(1e-3, 0.0),
            gamma=0.98,
            batch_size=256,
            hidden=(64,),
            activation="tanh",
            max_grad_norm=0.5,
            rollout_steps=16,
            epochs=20,
            gae_lambda=0.8,
            clip_range=Linear(0.2, 0.0),
            recurrent_size=64,
        ),
    ),
}
