"""Tiny batched tasks with known answers, each with discrete or continuous actions."""

from typing import Literal

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete, Tuple

from rlexp.core.settings import setting
from rlexp.core.spaces import Spaces
from rlexp.core.steps import MASK
from rlexp.environments.base import Environment


class ToyTask(Environment):
    class Settings(Environment.Settings):
        continuous: bool = setting(False, "act with a number from 0 to 10 instead of 0 or 1")

    features = 1

    def __init__(self, settings):
        super().__init__(settings)
        actions = Box(0, 10, (1,)) if settings.continuous else Discrete(2)
        self.spaces = Spaces(Box(-np.inf, np.inf, (self.features,)), actions)

    def each(self, value):
        return np.full(self.copies, value)


def observed(*columns):
    return {"observation": np.stack(np.broadcast_arrays(*columns), 1).astype(np.float32)}


class Script(ToyTask):
    """Every episode is the same whatever the agent does: it sees `sights` and earns `rewards`."""

    class Settings(ToyTask.Settings):
        sights: list[float] = setting([0, 0], "the first observation, and one after each step")
        rewards: list[float] = setting([1], "one for each step")
        ending: Literal["terminated", "truncated", "both"] = setting("terminated", "its flags")
        growth: float = setting(1, "multiplies the rewards of every episode but a copy's first")

    def begin(self, copies, seeds):
        return observed(np.full(len(copies), self.settings.sights[0]))

    def advance(self, actions):
        script, step = self.settings, self.lengths
        reward = np.take(script.rewards, step) * np.where(
            self.numbers < self.copies, 1, script.growth
        )
        over = step + 1 == len(script.rewards)
        flags = over & (script.ending != "truncated"), over & (script.ending != "terminated")
        return observed(np.take(script.sights, step + 1)), reward, *flags


class Cue(ToyTask):
    """Answer a cue of -1 or 1 with 0 or 1 (continuous: 2.5 or 7.5), and be paid a step later.

    It shows (cue, pay owed, step). The best return is 1, and an answer that ignores the cue earns
    0.5 on average.
    """

    class Settings(ToyTask.Settings):
        offset: float = setting(0, "added to every observation")

    saved = ("cues", "owed")
    features = 3

    def __init__(self, settings):
        super().__init__(settings)
        self.cues = self.each(0)
        self.owed = self.each(0.0)

    def begin(self, copies, seeds):
        self.cues[copies] = [np.random.default_rng(seed).choice([-1, 1]) for seed in seeds]
        self.owed[copies] = 0
        return self.shown(self.cues[copies], 0, 0)

    def advance(self, actions):
        answer = (actions[:, 0] - 5) / 2.5 if self.settings.continuous else 2 * actions[:, 0] - 1
        reward, over = self.owed, self.lengths == 1
        self.owed = 1 - np.abs(answer - self.cues) / 2
        return self.shown(self.cues, self.owed, 1), reward, over, self.each(False)

    def shown(self, *columns):
        return observed(*(column + self.settings.offset for column in columns))


class Countdown(ToyTask):
    """An episode lasts 1 to 5 steps, by its seed, and pays 1 for each. It shows the steps left."""

    saved = ("left",)

    def __init__(self, settings):
        super().__init__(settings)
        self.left = self.each(0)

    def begin(self, copies, seeds):
        self.left[copies] = [np.random.default_rng(seed).integers(1, 6) for seed in seeds]
        return observed(self.left[copies])

    def advance(self, actions):
        self.left = self.left - 1
        return observed(self.left), self.each(1.0), self.left == 0, self.each(False)

    def measures(self, copy):
        return {"cost": -float(self.lengths[copy])}


class Medley(ToyTask):
    """Noise, in a nested observation with an image. Discrete actions have two parts and masks."""

    class Settings(ToyTask.Settings):
        one_part: bool = setting(False, "offer the five choices as one part")

    own_time_limit = 7

    def __init__(self, settings):
        super().__init__(settings)
        state = Tuple([Discrete(3, start=1), Box(-1, 1, (2,))])
        seen = Dict(image=Box(0, 255, (6, 6, 3), np.uint8), state=state)
        choices = Discrete(5) if settings.one_part else MultiDiscrete([2, 3])
        actions = Box(-2, 2, (2,)) if settings.continuous else choices
        self.spaces = Spaces(seen, actions, masked=not settings.continuous)
        self.rng = np.random.default_rng(0)

    def begin(self, copies, seeds):
        return self.noise(len(copies))

    def advance(self, actions):
        if self.spaces.masked:
            starts = self.spaces.actions.starts
            legal = np.take_along_axis(self.observation[MASK], actions + starts, 1)
            assert legal.all(), "an illegal action"
        terminated = self.rng.random(self.copies) < 0.1
        return self.noise(self.copies), actions.sum(1) / 2, terminated, self.each(False)

    def noise(self, rows):
        seen = self.spaces.blank_observation(rows)
        seen["observation.image"][:] = self.rng.integers(256, size=(rows, 6, 6, 3))
        seen["observation.state.0"][:] = self.rng.integers(3, size=(rows, 1))
        seen["observation.state.1"][:] = self.rng.uniform(-1, 1, (rows, 2))
        if self.spaces.masked:
            seen[MASK][np.arange(rows), self.rng.integers(5, size=rows)] = False
        return seen


class Needle(ToyTask):
    """Of 2,000 actions one is legal, and any other raises."""

    own_time_limit = 5

    def __init__(self, settings):
        super().__init__(settings)
        self.spaces = Spaces(Box(0, 1, (1,)), Discrete(2000), masked=True)
        self.rng = np.random.default_rng(0)

    def begin(self, copies, seeds):
        return self.noise(len(copies))

    def advance(self, actions):
        assert np.take_along_axis(self.observation[MASK], actions, 1).all(), "an illegal action"
        return self.noise(self.copies), self.each(1.0), self.each(False), self.each(False)

    def noise(self, rows):
        legal = self.rng.integers(2000, size=rows)
        return observed(legal / 2000) | {MASK: np.arange(2000) == legal[:, None]}
