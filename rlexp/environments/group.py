"""The copies that one process steps, one after another."""

from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from typing import Any, Protocol

import numpy as np

from rlexp.core.errors import RlexpError
from rlexp.core.spaces import Spaces
from rlexp.core.state import State
from rlexp.core.steps import Observation
from rlexp.core.trees import Array
from rlexp.environments.base import Outcome
from rlexp.environments.global_streams import keeping_global_streams
from rlexp.environments.goals import judge
from rlexp.environments.gym_copy import MASK_ALWAYS, Copy
from rlexp.environments.recipe import Recipe
from rlexp.environments.tally import Reduction


class Host(Protocol):
    """Where a group lives. Asking is apart from the answer, so that hosts work side by side."""

    def ask(self, method: str, *arguments: Any) -> None:
        """Call a method of the group."""

    def answer(self) -> Any: ...

    def close(self) -> None: ...


class InProcess:
    def __init__(self) -> None:
        self.group = Group()

    def ask(self, method: str, *arguments: Any) -> None:
        self._answer = getattr(self.group, method)(*arguments)

    def answer(self) -> Any:
        return self._answer

    def close(self) -> None:
        self.group.close()


class Group:
    def __init__(self) -> None:
        self.copies: list[Copy] = []

    def build(
        self, recipe: Recipe, reductions: dict[str, Reduction], seeds: list[int]
    ) -> tuple[Spaces, int | None]:
        """Make a copy for each seed. Returns their spaces and their time limit."""
        with keeping_global_streams():
            for seed in seeds:
                self.copies.append(Copy(recipe, reductions, seed))
        first = self.copies[0]
        self.spaces = common([copy.spaces for copy in self.copies])
        self._guard: Callable = keeping_global_streams if first.uses_globals else nullcontext
        return self.spaces, first.time_limit

    def renew(self) -> None:
        with keeping_global_streams():
            for copy in self.copies:
                copy.renew()

    def begin(self, places: list[int], seeds: list[int]) -> Observation:
        first = self.spaces.blank_observation(len(places))
        with self._guard():
            for row, (place, seed) in enumerate(zip(places, seeds, strict=True)):
                self.copies[place].begin(seed, first, row)
        return first

    def advance(self, actions: Array) -> Outcome:
        following = self.spaces.blank_observation(len(actions))
        with self._guard():
            results = [copy.step(actions[i], following, i) for i, copy in enumerate(self.copies)]
        reward, terminated, truncated = map(np.array, zip(*results, strict=True))
        return following, reward, terminated, truncated

    def measures(self, place: int) -> dict[str, float]:
        return self.copies[place].tally.measures()

    def offered_keys(self) -> set[str]:
        return {key for copy in self.copies for key in copy.tally.offered}

    def render(self) -> Any:
        first = self.copies[0]
        with keeping_global_streams():  # so that filming does not change the episode
            return first.env.render() if first.env.render_mode == "rgb_array" else None

    def judge(self, achieved: Array, desired: Array) -> tuple[Array, Array | None]:
        with self._guard():
            return judge(self.copies[0].env.unwrapped, achieved, desired)

    def states(self) -> list[State]:
        return [copy.state_dict() for copy in self.copies]

    def restore(self, states: list[State]) -> list[str | None]:
        with keeping_global_streams():
            return [copy.restore(state) for copy, state in zip(self.copies, states, strict=True)]

    def close(self) -> None:
        with ExitStack() as each:
            while self.copies:
                each.callback(self.copies.pop().env.close)


def common(spaces: list[Spaces]) -> Spaces:
    if len({each.masked for each in spaces}) > 1:
        raise RlexpError(f"Only some copies of the environment have masks. {MASK_ALWAYS}")
    return spaces[0]
