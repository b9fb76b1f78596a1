"""Train one row with TorchRL, which leaves the loop to its user: collector, loss, optimiser.

Its copies are one Gymnasium vector environment, which is faster than its own `SerialEnv`.
"""

from functools import partial
from typing import Any

import numpy as np
import torch
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from tensordict import TensorDict
from torchrl.collectors import Collector
from torchrl.envs import (
    DoubleToFloat,
    EnvBase,
    ExplorationType,
    GymWrapper,
    TransformedEnv,
    VecNormV2,
    set_exploration_type,
)

from benchmarks.algorithms import DQN, OnPolicy
from benchmarks.rows import Row
from benchmarks.runners import environments, peer, torchrl_agents
from benchmarks.runners.peer import Referee, Trained


def train(library: str, row: Row, seed: int, referee: Referee) -> Trained:
    torch.manual_seed(seed)
    env, normalizer = environment(row)
    env.set_seed(seed * row.num_envs)
    learner = kind_of(row)(row, env)
    if library == "torchrl-compiled":
        learner.compile()
        excuse_compiling(referee)
    collector = Collector(
        env,
        learner.explorer,
        frames_per_batch=row.cycle_steps,
        total_frames=row.steps,
        init_random_frames=row.heatup,
        track_traj_ids=False,
    )
    score = partial(environments.greedy_return, row, seed, partial(act, learner, normalizer))

    referee.start()
    steps = 0
    for batch in collector:
        steps += batch.numel()
        learner.learn(batch, steps)
        if referee.ends(steps, score):
            break
    return Trained(steps, peer.steps_taken(learner.optimizers), score)


def kind_of(row: Row) -> type[torchrl_agents.Learner]:
    if isinstance(row.agent, OnPolicy):
        return torchrl_agents.PolicyGradient
    return torchrl_agents.QLearning if isinstance(row.agent, DQN) else torchrl_agents.QCritics


def environment(row: Row) -> tuple[EnvBase, VecNormV2 | None]:
    makers = [partial(environments.make, row)] * row.num_envs
    copies = SyncVectorEnv(makers, autoreset_mode=AutoresetMode.SAME_STEP)
    env = GymWrapper(copies, categorical_action_encoding=True)
    transforms, normalizer = [], None
    if copies.single_observation_space.dtype == np.float64:
        transforms.append(DoubleToFloat())
    if row.agent.normalize_observations:
        transforms.append(normalizer := VecNormV2(["observation"], reduce_batch_dims=True))
    for transform in transforms:
        env = TransformedEnv(env, transform)
    return env, normalizer


@torch.no_grad()
def act(
    learner: torchrl_agents.Learner, normalizer: VecNormV2 | None, seen: np.ndarray, _state: Any
) -> tuple[np.ndarray, None]:
    observations = torch.from_numpy(seen).float()
    if normalizer is not None:
        mean, deviation = normalizer.loc["observation"], normalizer.scale["observation"]
        observations = (observations - mean) / deviation
    with set_exploration_type(ExplorationType.DETERMINISTIC):
        chosen = learner.policy(TensorDict({"observation": observations}, len(seen)))
    return chosen["action"].numpy(), None


def excuse_compiling(referee: Referee) -> None:
    """`torch.compile` works at the first calls, in the middle of training."""
    from torch._dynamo import on_compile_end, on_compile_start

    starts: list[float] = []
    on_compile_start(lambda _: starts.append(referee.clock.seconds))
    on_compile_end(lambda _: referee.excuse(referee.clock.seconds - starts.pop()))


if __name__ == "__main__":
    peer.main(train)
