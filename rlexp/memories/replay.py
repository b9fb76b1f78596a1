"""The replay memory. Priorities, balance, whole episodes and hindsight are options that combine."""

import math
from collections.abc import Callable
from typing import Literal

import numpy as np

from rlexp.core.actions import DiscreteActions
from rlexp.core.context import Context
from rlexp.core.errors import RlexpError
from rlexp.core.schedules import Share
from rlexp.core.settings import setting
from rlexp.core.steps import Batch, Transition
from rlexp.core.trees import Array, take
from rlexp.memories.hindsight import DESIRED, Hindsight, Strategy
from rlexp.memories.ring import NO_ROW, Ring
from rlexp.memories.samplers import Classes, Priorities, Sampler

_LEAST_ERROR = 1e-6  # so that no row is left out for good


class ReplayMemory(Ring):
    """Draws rows of the ring, and turns them into batches."""

    class Settings(Ring.Settings):
        draw: Literal["uniform", "prioritized", "balanced"] = setting(
            "uniform", "all rows alike, by their errors, or all classes alike"
        )
        priority_exponent: float = setting(
            0.6, "prioritized: a row's chance is its error to this power", ge=0, le=1
        )
        importance: Share = setting(
            {"start": 0.4, "end": 1.0}, "prioritized: how fully weights undo the unequal chances"
        )
        balance_by: Literal["action", "reward"] = setting(
            "action", "balanced: the classes are the discrete actions, or the reward's sign"
        )
        whole_episodes: bool = setting(False, "draw only from episodes that have ended")
        hindsight: Strategy | None = setting(
            None, "replay goals that the episode reached: later on, at its end, or anywhere"
        )
        hindsight_share: float = setting(0.8, "the share of rows that get one", gt=0, le=1)

    settings: Settings

    def __init__(self, settings: Settings, context: Context) -> None:
        super().__init__(settings, context)
        self.rng = context.rng("memory")
        self.prioritized = settings.draw == "prioritized"
        self.whole_episodes = settings.whole_episodes or bool(settings.hindsight)
        self.sampler: Sampler | None = None
        if settings.draw == "balanced":
            by_action = settings.balance_by == "action"
            if by_action and not isinstance(self.spaces.actions, DiscreteActions):
                raise RlexpError(
                    "Balancing by action needs discrete actions. Try memory.balance_by=reward."
                )
            self.sampler = Classes(self._action_of if by_action else self._reward_sign_of)
        elif self.prioritized or self.whole_episodes:
            self.sampler = Priorities(self.capacity)
        self.hindsight = Hindsight(context, settings.hindsight) if settings.hindsight else None

    @property
    def ready(self) -> bool:
        """Whether there is anything to draw."""
        return bool(self.added if self.sampler is None else self.sampler)

    def add(self, transition: Transition) -> None:
        super().add(transition)
        if self.sampler is None:
            return
        rows = self.recent()
        self.sampler.evict(rows)
        if self.whole_episodes:
            self._admit_episodes(rows[self.latest == NO_ROW])
        else:
            self.sampler.admit(rows)

    def cut_episodes(self) -> None:
        if self.whole_episodes:
            self._admit_episodes(self.latest[self.latest != NO_ROW])
        super().cut_episodes()

    def draw(self, *shape: int) -> Array:
        if self.sampler is None:
            return self.rng.integers(len(self), size=shape)
        return self.sampler.draw(self.rng, math.prod(shape)).reshape(shape)

    def weights(self, rows: Array, progress: float) -> Array:
        """Importance weights. In each batch, along the last axis, the highest is 1."""
        if not (self.prioritized and self.ready):
            return np.ones(rows.shape, np.float32)
        assert isinstance(self.sampler, Priorities)
        priorities = self.sampler.of(rows)
        return (priorities.min(-1, keepdims=True) / priorities) ** self.settings.importance(
            progress
        )

    def prioritize(self, rows: Array, errors: Array) -> None:
        assert isinstance(self.sampler, Priorities)
        size = np.abs(errors, dtype=np.float64) + _LEAST_ERROR
        self.sampler.set(rows, size**self.settings.priority_exponent)

    def gather(
        self, rows: Array, gamma: float, n_step: int, filter_rewards: Callable[[Array], Array]
    ) -> Batch:
        """Look `n_step` steps ahead of each row, or as far as its episode goes."""
        stored = self.rows
        paths, real = self.paths(rows, n_step) if n_step > 1 else (rows[..., None], None)
        reward, terminated = stored.reward.take(paths), stored.terminated.take(paths)
        hindsight, goals = self.hindsight, None
        if hindsight and (new := self.rng.random(rows.shape) < self.settings.hindsight_share).any():
            goals = hindsight.goals(self, rows[new], self.rng)
            reward[new], terminated[new] = hindsight.outcomes(self, paths[new], goals)
        reward, discount, last = _sum_up(paths, real, filter_rewards(reward), terminated, gamma)

        observation = self.read(stored.observation, rows)
        next_observation = self.read(stored.next_observation, last)
        if goals is not None:
            observation[DESIRED][new] = next_observation[DESIRED][new] = goals
        action, extras = stored.action.take(rows, axis=0), take(stored.extras, rows)
        weight = np.ones(rows.shape, np.float32)
        return Batch(observation, action, reward, discount, next_observation, weight, extras)

    def _admit_episodes(self, last_rows: Array) -> None:
        assert self.sampler is not None
        if last_rows.size:
            first_rows, steps = self.backwards(last_rows)
            paths, real = self.paths(first_rows, steps.max() + 1)
            self.sampler.admit(paths[real])

    def _action_of(self, rows: Array) -> Array:
        assert isinstance(self.spaces.actions, DiscreteActions)
        return np.ravel_multi_index(self.rows.action[rows].T, self.spaces.actions.sizes)

    def _reward_sign_of(self, rows: Array) -> Array:
        return np.sign(self.rows.reward[rows]).astype(int)


def _sum_up(
    paths: Array, real: Array | None, rewards: Array, terminated: Array, gamma: float
) -> tuple[Array, Array, Array]:
    """Each path's discounted rewards, the discount of what follows, and its last row."""
    if real is None:  # single steps, the usual case
        return rewards[..., 0], np.where(terminated[..., 0], 0.0, gamma), paths[..., 0]
    # In hindsight, an episode may terminate before its last row.
    real[..., 1:] &= ~np.logical_or.accumulate(terminated[..., :-1], axis=-1)
    steps = real.sum(-1)
    total = (real * rewards * gamma ** np.arange(real.shape[-1])).sum(-1)
    discount = np.where(terminated.any(-1), 0.0, gamma**steps)
    return total, discount, np.take_along_axis(paths, steps[..., None] - 1, -1)[..., 0]
