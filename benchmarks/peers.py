"""The other libraries, and why each is left out of a row."""

from collections.abc import Callable
from dataclasses import dataclass

from benchmarks.algorithms import DQN, TD3, OffPolicy
from benchmarks.rows import ACROBOT, CARTPOLE, PENDULUM, Row


@dataclass(frozen=True)
class Peer:
    title: str
    runner: str  # its module in benchmarks/runners
    algorithms: str
    compiles: bool = False
    limit: Callable[[Row], str | None] = lambda row: None
    on_request: bool = False

    def lacks(self, row: Row) -> str | None:
        """Why it cannot do this row's work, if it cannot."""
        if row.algorithm not in self.algorithms.split():
            return "no ready-made agent"
        return self.limit(row)


def _sbx_limit(row: Row) -> str | None:
    if (
        isinstance(row.agent, DQN)
        and not row.images
        and row.agent.hidden != row.agent.hidden[:1] * 2
    ):
        return "two equal layers only"
    return None


def _rejax_limit(row: Row) -> str | None:
    if row.env_id not in (CARTPOLE, ACROBOT, PENDULUM) or not row.builtin:
        return "environments in JAX only"
    if isinstance(row.agent, DQN | TD3) and row.agent.hidden != (64, 64):
        return "a fixed width of 64"
    if isinstance(row.agent, OffPolicy) and row.agent.train_every != row.num_envs:
        return "updates only after every step"
    return None


_TIANSHOU = "PPO A2C Reinforce TRPO DQN QRDQN C51 Rainbow SAC TD3 DDPG BC BCQ CQL TD3BC"
_TORCHRL = "PPO A2C DQN SAC TD3 DDPG"
PEERS = {
    "sb3": Peer("SB3", "run_sb3", "PPO RecurrentPPO A2C TRPO DQN QRDQN HER SAC TD3 DDPG"),
    "sbx": Peer("SBX", "run_sb3", "PPO DQN SAC TD3 DDPG", True, _sbx_limit),
    "rejax": Peer("rejax", "run_rejax", "PPO DQN SAC TD3", True, _rejax_limit),
    "tianshou": Peer("Tianshou", "run_tianshou", _TIANSHOU),
    "torchrl": Peer("TorchRL", "run_torchrl", _TORCHRL),
    # `torch.compile` adds many seconds to every run, even with a warm cache.
    "torchrl-compiled": Peer("TorchRL, compiled", "run_torchrl", _TORCHRL, True, on_request=True),
}
