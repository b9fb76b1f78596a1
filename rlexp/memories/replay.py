import os
from collections.abc import Callable
from functools import cache

import numpy as np

from rlexp.core.context import Context
from rlexp.core.errors import RlexpError
from rlexp.core.settings import Count, setting
from rlexp.core.state import State
from rlexp.core.steps import Batch, Observation, Transition
from rlexp.core.trees import Array, leaves, map_leaves
from rlexp.memories.base import Memory
from rlexp.memories.frames import FramePool

_NO_ROW = -1


class ReplayMemory(Memory):
    """A ring of transitions, drawn uniformly. Each row knows the next row of its episode.

    In place of an image, a row holds the numbers of its frames in a pool.
    """

    class Settings(Memory.Settings):
        capacity: Count = setting(1_000_000, "transitions kept, summed over copies", gt=0)

    saved = ("added", "latest")

    def __init__(self, settings: Settings, context: Context) -> None:
        super().__init__(settings, context)
        self.capacity, self.copies = settings.capacity, context.copies
        if self.capacity <= self.copies:
            raise RlexpError("memory.capacity must be larger than environment.num_envs.")
        self.rng = context.rng("memory")
        self.added = 0
        self.latest = np.full(self.copies, _NO_ROW)  # each copy's row that awaits a successor
        self.pools = {
            key: FramePool(leaf, self.copies)
            for key, leaf in self.spaces.leaves.items()
            if leaf.is_image
        }

        observation = self.spaces.blank_observation(1)
        observation |= {key: np.zeros((1, p.depth), np.uint32) for key, p in self.pools.items()}
        action, flag, link = self.spaces.actions.blank(1), np.zeros(1, bool), np.zeros(1, np.int64)
        row = Transition(observation, action, np.zeros(1, np.float32), flag, flag, observation)
        self._row_bytes = sum(column.nbytes for column in leaves((row, link)))
        self._check_fits()
        self.rows: Transition = map_leaves(
            lambda one: np.zeros((self.capacity, *one.shape[1:]), one.dtype), row
        )
        # The spare last entry takes the writes to `_NO_ROW`, which saves masking them.
        self.following = np.zeros(self.capacity + 1, link.dtype)

    def __len__(self) -> int:
        return min(self.added, self.capacity)

    @property
    def bytes_when_full(self) -> float:
        """Images count as one new frame a row, or as many as the rows so far have brought."""
        row_bytes: float = self._row_bytes
        for pool in self.pools.values():
            brought = len(pool) - self.copies * pool.depth  # less what each copy began with
            row_bytes += pool.frame_bytes * max(1, brought / max(1, len(self)))
        return self.capacity * row_bytes

    def add(self, transition: Transition) -> None:
        observation, action, reward, terminated, truncated, next_observation = transition
        start = self.added % self.capacity
        stop = start + self.copies
        rows = np.arange(start, stop)
        place: slice | Array = slice(start, stop)  # much faster than `rows` as an index
        if stop > self.capacity:
            place = rows = rows % self.capacity
        if self.pools:
            observation, next_observation = self._swap_frames(rows, observation, next_observation)

        stored = self.rows
        for key, column in stored.observation.items():
            column[place] = observation[key]
            stored.next_observation[key][place] = next_observation[key]
        stored.action[place] = action
        stored.reward[place] = reward
        stored.terminated[place] = terminated
        stored.truncated[place] = truncated
        # In this order, since a small ring may have just overwritten some of `latest`.
        self.following[self.latest] = rows
        self.following[place] = _NO_ROW
        rows[terminated | truncated] = _NO_ROW
        self.latest = rows
        self.added += self.copies
        if self.pools:
            self._check_fits()

    def cut_episodes(self) -> None:
        self.latest = np.full_like(self.latest, _NO_ROW)

    def draw(self, *shape: int) -> Array:
        return self.rng.integers(len(self), size=shape)

    def gather(
        self, rows: Array, gamma: float, n_step: int, filter_rewards: Callable[[Array], Array]
    ) -> Batch:
        """Look `n_step` steps ahead of each row, or as far as its episode goes."""
        stored = self.rows
        reward = filter_rewards(stored.reward[rows])
        discount: float | Array = gamma
        last = rows
        for _ in range(n_step - 1):
            following = self.following[last]
            goes_on = following != _NO_ROW
            last = np.where(goes_on, following, last)
            reward = reward + goes_on * discount * filter_rewards(stored.reward[last])
            discount = np.where(goes_on, discount * gamma, discount)
        return Batch(
            observation=self._read(stored.observation, rows),
            action=stored.action.take(rows, axis=0),
            reward=reward,
            discount=np.where(stored.terminated[last], 0.0, discount),
            next_observation=self._read(stored.next_observation, last),
        )

    def state_dict(self) -> State:
        return super().state_dict() | {
            "columns": [column[: len(self)] for column in leaves((self.rows, self.following))],
            "pools": {key: pool.state_dict() for key, pool in self.pools.items()},
        }

    def load_state_dict(self, state: State) -> None:
        super().load_state_dict(state)
        columns = leaves((self.rows, self.following))
        for column, saved in zip(columns, state["columns"], strict=True):
            column[: len(saved)] = saved
        for key, pool in self.pools.items():
            pool.load_state_dict(state["pools"][key])

    def _swap_frames(
        self, rows: Array, before: Observation, after: Observation
    ) -> tuple[Observation, Observation]:
        """Let go of these rows' old frames, and return the observations with images as numbers."""
        before, after = dict(before), dict(after)
        for key, pool in self.pools.items():
            numbers = []
            for copy, row in enumerate(rows.tolist()):
                if self.added + copy >= self.capacity:
                    pool.release(self.rows.observation[key][row].tolist())
                    pool.release(self.rows.next_observation[key][row].tolist())
                numbers.append(pool.hold(copy, before[key][copy], after[key][copy]))
            before[key] = [each[: pool.depth] for each in numbers]
            after[key] = [each[pool.depth :] for each in numbers]
        return before, after

    def _read(self, columns: Observation, rows: Array) -> Observation:
        observation = {key: column.take(rows, axis=0) for key, column in columns.items()}
        for key, pool in self.pools.items():
            observation[key] = pool.images(observation[key])
        return observation

    def _check_fits(self) -> None:
        needed, installed = self.bytes_when_full, _installed_bytes()
        if needed > installed:
            raise RlexpError(
                f"The replay memory needs at least {needed / 1e9:,.1f} GB, but this machine has "
                f"{installed / 1e9:.1f} GB. Lower memory.capacity."
            )


@cache
def _installed_bytes() -> int:
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
