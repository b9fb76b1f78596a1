"""Families of tasks. An episode's seed draws a task, which a trial then plays several times."""

from abc import abstractmethod
from typing import Literal

import numpy as np
from gymnasium.spaces import Box, Discrete

from rlexp.core.errors import RlexpError
from rlexp.core.settings import Count, setting
from rlexp.core.spaces import Spaces
from rlexp.core.steps import Observation
from rlexp.core.trees import Array
from rlexp.environments.base import Environment, Outcome
from rlexp.environments.draws import Draws

_MOST_NUMBERS = 100_000_000  # that describe the tasks of all copies


class Family(Environment):
    class Settings(Environment.Settings):
        task: Count | None = setting(None, "always play the task with this number", ge=0, lt=2**62)

        @property
        def numbers_in_a_task(self) -> int:
            return 1

        @property
        def most_test_copies(self) -> int:
            return min(super().most_test_copies, _MOST_NUMBERS // self.numbers_in_a_task)

    settings: Settings

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        if self.copies > (fitting := _MOST_NUMBERS // settings.numbers_in_a_task):
            raise RlexpError(
                f"A task of this size is {settings.numbers_in_a_task:,} numbers, so num_envs can "
                f"be {fitting:,} at most, not {self.copies:,}."
            )
        self.draws = Draws(self.copies)
        self.all = np.arange(self.copies)

    @abstractmethod
    def draw_tasks(self, copies: Array) -> None: ...

    @abstractmethod
    def repeat(self, copies: Array, seeds: list[int]) -> Observation: ...

    def begin(self, copies: Array, seeds: list[int]) -> Observation:
        fixed = self.settings.task
        self.draws.seed(copies, seeds if fixed is None else [-1 - fixed] * len(copies))
        self.draw_tasks(copies)
        if fixed is not None:
            self.draws.seed(copies, seeds)
        return self.repeat(copies, seeds)

    def ending(self, after: int) -> tuple[Array, Array]:
        """The flags of an episode that terminates after this many steps."""
        return self.lengths + 1 >= after, np.zeros(self.copies, bool)


class Solvable(Family):
    """A family that knows the best way to play each of its tasks."""

    @abstractmethod
    def regret(self, actions: Array) -> Array:
        """What these actions lose, on average, against the best ones. Asked before `advance`."""


class Bandit(Solvable):
    """An episode is one pull of an arm, which pays 1 or 0."""

    class Settings(Family.Settings):
        arms: Count = setting(5, "how many", gt=1, le=10_000)
        paying: Literal["all", "one"] = setting(
            "all", "each arm pays with a chance of its own, or one always and the others never"
        )

        @property
        def numbers_in_a_task(self) -> int:
            return self.arms

    saved = ("chances",)
    own_time_limit = 1
    settings: Settings

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.spaces = Spaces(Discrete(1), Discrete(settings.arms))
        self.chances = np.zeros((self.copies, settings.arms))

    def draw_tasks(self, copies: Array) -> None:
        chances = self.draws.uniform(copies, self.settings.arms)
        best = chances == chances.max(1, keepdims=True)
        self.chances[copies] = best if self.settings.paying == "one" else chances

    def repeat(self, copies: Array, seeds: list[int]) -> Observation:
        return self.spaces.blank_observation(len(copies))

    def advance(self, actions: Array) -> Outcome:
        paid = self.draws.uniform(self.all) < self.chances[self.all, actions[:, 0]]
        return self.spaces.blank_observation(self.copies), paid * 1.0, *self.ending(after=1)

    def regret(self, actions: Array) -> Array:
        return self.chances.max(1) - self.chances[self.all, actions[:, 0]]


class RandomMDP(Solvable):
    """Flat Dirichlet transitions, and rewards of unit noise around means drawn from N(1, 1)."""

    class Settings(Family.Settings):
        states: Count = setting(10, "how many; an episode starts in the first", gt=0, le=100)
        actions: Count = setting(5, "how many", gt=1, le=100)
        horizon: Count = setting(10, "the steps in an episode", gt=0, le=1000)

        @property
        def numbers_in_a_task(self) -> int:
            return self.states * self.actions * (self.states + self.horizon)

    saved = ("thresholds", "means", "regrets", "places")
    settings: Settings

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.own_time_limit = settings.horizon
        self.pairs = states, actions = settings.states, settings.actions
        self.spaces = Spaces(Discrete(states), Discrete(actions))
        self.thresholds = np.zeros((self.copies, *self.pairs, states))  # cumulative chances
        self.means = np.zeros((self.copies, *self.pairs))
        self.regrets = np.zeros((self.copies, settings.horizon, *self.pairs))
        self.places = np.zeros(self.copies, np.int64)

    def draw_tasks(self, copies: Array) -> None:
        chances = -np.log(self.draws.uniform(copies, *self.pairs, self.settings.states))
        chances /= chances.sum(-1, keepdims=True)
        self.thresholds[copies] = chances.cumsum(-1)
        self.means[copies] = means = 1 + self.draws.normal(copies, *self.pairs)
        values = np.zeros((len(copies), self.settings.states))
        for step in reversed(range(self.settings.horizon)):
            q = means + np.einsum("csan,cn->csa", chances, values)
            values = q.max(-1)
            self.regrets[copies, step] = values[..., None] - q

    def repeat(self, copies: Array, seeds: list[int]) -> Observation:
        self.places[copies] = 0
        return self.spaces.blank_observation(len(copies))

    def advance(self, actions: Array) -> Outcome:
        taken = self.all, self.places, actions[:, 0]
        reward = self.means[taken] + self.draws.normal(self.all)
        self.places = (self.thresholds[taken][:, :-1] < self.draws.uniform(self.all, 1)).sum(1)
        seen = {"observation": self.places[:, None].copy()}
        return seen, reward, *self.ending(after=self.settings.horizon)

    def regret(self, actions: Array) -> Array:
        return self.regrets[self.all, self.lengths, self.places, actions[:, 0]]


class Partition(Family):
    """Guess the label of random bits, which is the bit at a hidden place, for +1 or -1.

    It shows the bits, the previous ones and their label, as -1 and 1; before there are any, as 0.
    """

    class Settings(Family.Settings):
        bits: Count = setting(10, "how many are shown at each step", gt=0, le=1000)
        guesses: Count = setting(20, "the steps in an episode", gt=0)

    saved = ("hidden", "shown")
    settings: Settings

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.own_time_limit = settings.guesses
        self.spaces = Spaces(Box(-1, 1, (2 * settings.bits + 1,)), Discrete(2))
        self.hidden = np.zeros(self.copies, np.int64)
        self.shown = np.zeros((self.copies, settings.bits))

    def draw_tasks(self, copies: Array) -> None:
        self.hidden[copies] = self.draws.integers(copies, self.settings.bits)

    def repeat(self, copies: Array, seeds: list[int]) -> Observation:
        self.shown[copies] = 0
        return self._show_next(copies)

    def advance(self, actions: Array) -> Outcome:
        reward = self.shown[self.all, self.hidden] * (2 * actions[:, 0] - 1)
        return self._show_next(self.all), reward, *self.ending(after=self.settings.guesses)

    def _show_next(self, copies: Array) -> Observation:
        previous, label = self.shown[copies], self.shown[copies, self.hidden[copies]]
        self.shown[copies] = bits = 2 * self.draws.integers(copies, 2, self.settings.bits) - 1
        return {"observation": np.column_stack([bits, previous, label]).astype(np.float32)}


class MemoryGame(Family):
    """Shows a cue, then nothing, then asks for the cue: +1 for naming it and -1 otherwise."""

    class Settings(Family.Settings):
        cues: Count = setting(2, "how many there are", gt=1, le=1000)
        delay: Count = setting(20, "the steps from the cue to the question", gt=0)

    saved = ("cues",)
    settings: Settings

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.own_time_limit = settings.delay + 1
        self.waiting, self.asking = settings.cues, settings.cues + 1  # observations, after the cues
        self.spaces = Spaces(Discrete(settings.cues + 2), Discrete(settings.cues))
        self.cues = np.zeros(self.copies, np.int64)
        self.right = np.zeros(self.copies, bool)

    def draw_tasks(self, copies: Array) -> None:
        self.cues[copies] = self.draws.integers(copies, self.settings.cues)

    def repeat(self, copies: Array, seeds: list[int]) -> Observation:
        return {"observation": self.cues[copies, None]}

    def advance(self, actions: Array) -> Outcome:
        answered, never = self.ending(after=self.settings.delay + 1)
        self.right = answered & (actions[:, 0] == self.cues)
        seen = np.where(self.lengths + 1 == self.settings.delay, self.asking, self.waiting)
        return {"observation": seen[:, None]}, 2.0 * self.right - answered, answered, never

    def measures(self, copy: int) -> dict[str, float]:
        return {"success": float(self.right[copy])}


class Chain(Family):
    """Left goes back to the start and pays 2. Right moves on, and pays 10 in the last state.

    It has one task, and never ends by itself.
    """

    class Settings(Family.Settings):
        states: Count = setting(5, "how many", gt=1, le=10_000)
        slip: float = setting(0.2, "the chance that an action does the opposite", ge=0, le=1)

    saved = ("places",)
    own_time_limit = 1000
    settings: Settings

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.spaces = Spaces(Discrete(settings.states), Discrete(2))
        self.places = np.zeros(self.copies, np.int64)

    def draw_tasks(self, copies: Array) -> None:
        pass

    def repeat(self, copies: Array, seeds: list[int]) -> Observation:
        self.places[copies] = 0
        return self.spaces.blank_observation(len(copies))

    def advance(self, actions: Array) -> Outcome:
        right = (actions[:, 0] == 1) != (self.draws.uniform(self.all) < self.settings.slip)
        last = self.places == self.settings.states - 1
        self.places = right * (self.places + ~last)
        never = np.zeros(self.copies, bool)
        reward = np.where(right, 10.0 * last, 2.0)
        return {"observation": self.places[:, None].copy()}, reward, never, never
