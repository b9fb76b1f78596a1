"""The agents that rlexp shares with a peer. Settings carry rlexp's names.

Defaults are stated here, so that a new default in a library cannot move a row.
"""

from dataclasses import dataclass
from typing import ClassVar, Literal

settings = dataclass(frozen=True, kw_only=True)


@dataclass(frozen=True)
class Linear:
    """A value that goes from `start` to `end` over the first fraction `over` of training."""

    start: float
    end: float
    over: float = 1.0


def value_at(value: float | Linear, progress: float) -> float:
    if isinstance(value, Linear):
        return value.start + (value.end - value.start) * min(1.0, progress / value.over)
    return value


@settings
class Agent:
    choices: ClassVar[str]  # the overrides that pick it in rlexp, with what peers lack switched off

    lr: float | Linear = 1e-3
    gamma: float = 0.99
    batch_size: int = 64
    hidden: tuple[int, ...] = (64, 64)
    activation: Literal["tanh", "relu", "silu"] = "relu"
    max_grad_norm: float | None = None
    normalize_observations: bool = False
    normalize_rewards: bool = False


@settings
class OnPolicy(Agent):
    activation: Literal["tanh", "relu", "silu"] = "tanh"
    rollout_steps: int = 128
    epochs: int = 10
    gae_lambda: float = 0.95


_PLAIN_CRITIC = "agent.normalize_values=false agent.log_std_init=0"


@settings
class PolicyGradient(OnPolicy):
    max_grad_norm: float | None = 0.5
    ent_coef: float = 0.0
    vf_coef: float = 0.5


@settings
class A2C(PolicyGradient):
    choices = f"agent=a2c {_PLAIN_CRITIC}"
    epochs: int = 1


@settings
class Reinforce(A2C):
    choices = f"agent=reinforce {_PLAIN_CRITIC}"
    gae_lambda: float = 1.0


@settings
class PPO(PolicyGradient):
    choices = f"agent=ppo {_PLAIN_CRITIC}"
    lr: float | Linear = 3e-4
    clip_range: float | Linear = 0.2


@settings
class RecurrentPPO(PPO):
    """Actor and critic share one LSTM, and a sequence is a copy's whole rollout."""

    choices = f"{PPO.choices} agent.recurrent=lstm agent.sequence_length=${{agent.rollout_steps}}"
    recurrent_size: int = 64


@settings
class TRPO(OnPolicy):
    choices = f"agent=trpo {_PLAIN_CRITIC}"
    max_kl: float = 0.01
    cg_steps: int = 10
    cg_damping: float = 0.1
    backtracks: int = 10


@settings
class OffPolicy(Agent):
    capacity: int = 100_000
    train_every: int = 1
    gradient_steps: int = 1
    n_step: int = 1


@settings
class DQN(OffPolicy):
    choices = "agent=dqn"
    max_grad_norm: float | None = 10.0
    train_every: int = 4
    target_update_interval: int = 256
    epsilon: float | Linear = Linear(1.0, 0.05, over=0.2)
    double: bool = False
    dueling: bool = False


@settings
class HER(DQN):
    choices = "agent=dqn memory=hindsight"


@settings
class QRDQN(DQN):
    choices = "agent=qr_dqn"
    atoms: int = 32


@settings
class C51(DQN):
    choices = "agent=c51"
    double: bool = True
    atoms: int = 51
    value_range: tuple[float, float] = (0.0, 100.0)


@settings
class Rainbow(C51):
    choices = "agent=rainbow"
    epsilon: float | Linear = 0.0
    dueling: bool = True
    n_step: int = 3


@settings
class QCritics(OffPolicy):
    batch_size: int = 128
    tau: float = 0.005


@settings
class SAC(QCritics):
    choices = "agent=sac"


@settings
class DDPG(QCritics):
    choices = "agent=ddpg exploration=additive_noise"
    deviation: float = 0.1


@settings
class TD3(DDPG):
    choices = "agent=td3"
    policy_delay: int = 2
    target_noise: float = 0.2
    target_noise_clip: float = 0.5


class Offline:
    """It learns only from its row's heatup, and each later step stands for one update."""


@settings
class BC(OffPolicy, Offline):
    choices = "agent=bc"


@settings
class BCQ(DQN, Offline):
    choices = "agent=bcq"
    train_every: int = 1
    double: bool = True
    threshold: float = 0.3


@settings
class CQL(QRDQN, Offline):
    choices = "agent=cql agent.head=quantile"  # Tianshou's learns quantiles
    train_every: int = 1
    double: bool = True
    conservatism: float = 1.0


@settings
class TD3BC(TD3, Offline):
    choices = "agent=td3_bc"
    alpha: float = 2.5
