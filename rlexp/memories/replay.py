import os
from collections.abc import Callable

import numpy as np

from rlexp.core.context import Context
from rlexp.core.errors import RlexpError
from rlexp.core.settings import Count, setting
from rlexp.core.state import State
from rlexp.core.steps import Batch, Transition
from rlexp.core.trees import Array, leaves, map_leaves, take
from rlexp.memories.base import Memory

_NO_ROW = -1


class ReplayMemory(Memory):
    """A ring of transitions, drawn uniformly. Each row knows the next row of its episode."""

    class Settings(Memory.Settings):
        capacity: Count = setting(1_000_000, "transitions kept, summed over copies", gt=0)

    saved = ("added", "latest")

    def __init__(self, settings: Settings, context: Context) -> None:
        super().__init__(settings, context)
        self.capacity = settings.capacity
        if self.capacity <= context.copies:
            raise RlexpError("memory.capacity must be larger than environment.num_envs.")
        self.rng = context.rng("memory")
        self.added = 0
        self.latest = np.full(context.copies, _NO_ROW)  # each copy's row that awaits a successor

        observation = self.spaces.blank_observation(1)
        flag = np.zeros(1, bool)
        action = self.spaces.actions.blank(1)
        row = Transition(observation, action, np.zeros(1, np.float32), flag, flag, observation)
        _check_fits(self.capacity * sum(column.nbytes for column in leaves(row)))
        self.rows = map_leaves(
            lambda one: np.zeros((self.capacity, *one.shape[1:]), one.dtype), row
        )
        self.following = np.zeros(self.capacity, np.int64)

    def __len__(self) -> int:
        return min(self.added, self.capacity)

    def add(self, transition: Transition) -> None:
        count = len(transition.reward)
        rows = np.arange(self.added, self.added + count) % self.capacity
        self.added += count
        for column, values in zip(leaves(self.rows), leaves(transition), strict=True):
            column[rows] = values
        going_on = self.latest != _NO_ROW
        self.following[self.latest[going_on]] = rows[going_on]
        self.following[rows] = _NO_ROW
        self.latest = np.where(transition.terminated | transition.truncated, _NO_ROW, rows)

    def cut_episodes(self) -> None:
        self.latest = np.full_like(self.latest, _NO_ROW)

    def draw(self, *shape: int) -> Array:
        return self.rng.integers(len(self), size=shape)

    def gather(
        self, rows: Array, gamma: float, n_step: int, filter_rewards: Callable[[Array], Array]
    ) -> Batch:
        """Look `n_step` steps ahead of each row, or as far as its episode goes."""
        reward = filter_rewards(self.rows.reward[rows])
        discount, last = np.full(rows.shape, gamma), rows
        for _ in range(n_step - 1):
            following = self.following[last]
            goes_on = following != _NO_ROW
            last = np.where(goes_on, following, last)
            reward = reward + goes_on * discount * filter_rewards(self.rows.reward[last])
            discount = np.where(goes_on, discount * gamma, discount)
        return Batch(
            observation=take(self.rows.observation, rows),
            action=take(self.rows.action, rows),
            reward=reward,
            discount=discount * ~self.rows.terminated[last],
            next_observation=take(self.rows.next_observation, last),
        )

    def state_dict(self) -> State:
        columns = [column[: len(self)] for column in [*leaves(self.rows), self.following]]
        return super().state_dict() | {"columns": columns}

    def load_state_dict(self, state: State) -> None:
        super().load_state_dict(state)
        for column, saved in zip(
            [*leaves(self.rows), self.following], state["columns"], strict=True
        ):
            column[: len(saved)] = saved


def _check_fits(size: int) -> None:
    installed = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    if size > installed:
        raise RlexpError(
            f"The replay memory needs {size / 1e9:,.1f} GB, but this machine has "
            f"{installed / 1e9:.1f} GB. Lower memory.capacity."
        )
