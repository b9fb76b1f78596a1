"""Asking a goal environment, as Gymnasium-Robotics defines one, about other goals than its own."""

from collections.abc import Callable
from contextlib import suppress

import gymnasium
import numpy as np

from rlexp.core.errors import RlexpError
from rlexp.core.trees import Array
from rlexp.environments.tally import number


def judge(env: gymnasium.Env, achieved: Array, desired: Array) -> tuple[Array, Array | None]:
    """Each row's reward, and whether it ends an episode if the environment can tell."""
    rewards = _for_each_row(env, "compute_reward", achieved, desired)
    if rewards is None:
        raise RlexpError(
            f"{type(env).__name__} needs a method compute_reward(achieved_goal, desired_goal, "
            "info) to learn from other goals than its own."
        )
    terminated = _for_each_row(env, "compute_terminated", achieved, desired)
    return rewards, None if terminated is None else terminated.astype(bool)


def _for_each_row(env: gymnasium.Env, name: str, achieved: Array, desired: Array) -> Array | None:
    """Many environments take only one goal, or give one answer for a whole batch."""
    method: Callable | None = getattr(env, name, None)
    if method is None:
        return None
    infos = np.array([{} for _ in achieved])
    with suppress(Exception):  # a real fault shows again below
        values = np.asarray(method(achieved, desired, infos), np.float64)
        if values.shape in ((len(infos),), (len(infos), 1)):
            return values.reshape(-1)
    try:
        rows = zip(achieved, desired, infos, strict=True)
        return np.array([number(method(*row), "answer") for row in rows])
    except NotImplementedError:  # GoalEnv declares both methods
        return None
    except Exception as error:
        raise RlexpError(
            f"{type(env).__name__}.{name} should give one number for a pair of goals and an empty "
            f"info. {type(error).__name__}: {error}"
        ) from error
