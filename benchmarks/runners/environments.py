"""The Gymnasium environments of the peers, and their tests."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium.wrappers import AtariPreprocessing, FrameStackObservation

from benchmarks.rows import BIT_FLIP, Row

TEST_SEED = 1_000_000  # far from the seeds of the training copies

Act = Callable[[Any, Any], tuple[np.ndarray, Any]]  # observations and a state, to actions and one


def make(row: Row) -> gymnasium.Env:
    if row.env_id == BIT_FLIP:
        from stable_baselines3.common.envs import BitFlippingEnv

        return BitFlippingEnv(20, max_steps=20)
    if row.images:  # as in conf/environment/atari.yaml
        game = gymnasium.make(f"ale_py:{row.env_id}", frameskip=1)
        return FrameStackObservation(AtariPreprocessing(game), 4)
    return gymnasium.make(row.env_id)


def greedy_return(row: Row, seed: int, act: Act, episodes: int) -> float:
    """The mean return of one batch of episodes.

    SB3's `evaluate_policy` steps every copy until the last one ends, which would charge a peer
    seconds for one long episode.
    """
    playing = {i: make(row) for i in range(episodes)}
    seen = [env.reset(seed=TEST_SEED + seed * episodes + i)[0] for i, env in playing.items()]
    total, state = 0.0, None
    while playing:
        # Ended episodes stay in the batch, because SBX would compile again for each new shape.
        actions, state = act(_stacked(seen), state)
        for i, env in list(playing.items()):
            seen[i], reward, terminated, truncated, _ = env.step(actions[i])
            total += float(reward)
            if terminated or truncated:
                del playing[i]
    return total / episodes


def _stacked(observations: list[Any]) -> Any:
    if isinstance(observations[0], dict):
        return {key: np.stack([each[key] for each in observations]) for key in observations[0]}
    return np.stack(observations)
