"""Train one row with Tianshou.

The loop is its collector and its update, without its trainer, which is slower: that searches the
whole replay for NaNs after each collection.
"""

from functools import partial
from typing import Any

import numpy as np
import torch
from tianshou.algorithm import Algorithm
from tianshou.data import Batch, Collector, PrioritizedVectorReplayBuffer, VectorReplayBuffer
from tianshou.env import BaseVectorEnv, DummyVectorEnv, VectorEnvNormObs
from tianshou.utils.torch_utils import policy_within_training_step, torch_train_mode

from benchmarks.algorithms import DQN, PPO, TRPO, OnPolicy, Rainbow, value_at
from benchmarks.rows import Row
from benchmarks.runners import environments, peer
from benchmarks.runners.peer import Referee, Trained
from benchmarks.runners.tianshou_agents import build


def train(_library: str, row: Row, seed: int, referee: Referee) -> Trained:
    np.random.seed(seed)
    torch.manual_seed(seed)
    envs = DummyVectorEnv([partial(environments.make, row)] * row.num_envs)
    envs.seed(seed * row.num_envs)
    example = environments.make(row)  # `envs` gives the spaces from before any wrapper
    algorithm = build(row, example.observation_space, example.action_space)
    if row.agent.normalize_observations:
        envs = VectorEnvNormObs(envs)
    collector = Collector(algorithm, envs, memory(row), exploration_noise=True)
    score = partial(environments.greedy_return, row, seed, partial(act, algorithm, envs))

    collector.reset()
    referee.start()
    if row.heatup:
        collector.collect(n_step=row.heatup, random=True)
    if row.offline:
        referee.start()  # the logs are a given
    for _ in range(row.cycles):
        with policy_within_training_step(algorithm.policy):
            if not row.offline:
                collect(row, algorithm, collector)
            learn(row, algorithm, collector)
        if referee.ends(collector.collect_step, score):
            break
    optimizers = [each._optim for each in algorithm._optimizers if hasattr(each, "_optim")]
    return Trained(collector.collect_step, peer.steps_taken(optimizers), score)


def memory(row: Row) -> VectorReplayBuffer:
    size = row.cycle_steps if isinstance(row.agent, OnPolicy) else row.agent.capacity
    if isinstance(row.agent, Rainbow):
        return PrioritizedVectorReplayBuffer(size, row.num_envs, alpha=0.6, beta=0.4)
    return VectorReplayBuffer(size, row.num_envs)


def collect(row: Row, algorithm: Algorithm, collector: Collector) -> None:
    agent, progress = row.agent, collector.collect_step / row.steps
    if isinstance(agent, DQN):
        algorithm.policy.set_eps_training(value_at(agent.epsilon, progress))
    if isinstance(agent, PPO):
        algorithm.eps_clip = value_at(agent.clip_range, progress)
    collector.collect(n_step=row.cycle_steps)


def learn(row: Row, algorithm: Algorithm, collector: Collector) -> None:
    agent = row.agent
    if isinstance(agent, OnPolicy):
        # TRPO's epochs are its critic's alone, and happen within one update.
        epochs = 1 if isinstance(agent, TRPO) else agent.epochs
        algorithm.update(collector.buffer, agent.batch_size, repeat=epochs)
        collector.reset_buffer(keep_statistics=True)
    else:
        for _ in range(agent.gradient_steps):
            algorithm.update(collector.buffer, agent.batch_size)


@torch.no_grad()
def act(
    algorithm: Algorithm, envs: BaseVectorEnv, observations: np.ndarray, _state: Any
) -> tuple[np.ndarray, None]:
    if isinstance(envs, VectorEnvNormObs):
        observations = envs.get_obs_rms().norm(observations)
    with torch_train_mode(algorithm, enabled=False):
        actions = algorithm.policy(Batch(obs=observations, info=Batch())).act
    return algorithm.policy.map_action(np.asarray(actions)), None


if __name__ == "__main__":
    peer.main(train)
