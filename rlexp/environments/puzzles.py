"""Tasks whose reward random play all but never finds."""

import numpy as np
from gymnasium.spaces import Dict, Discrete, MultiBinary

from rlexp.core.settings import Count, setting
from rlexp.core.spaces import Spaces
from rlexp.core.steps import Observation
from rlexp.core.trees import Array
from rlexp.environments.base import Environment, Outcome


class BitFlip(Environment):
    """Flip one bit a step until they equal the goal. Every other step costs 1."""

    class Settings(Environment.Settings):
        bits: Count = setting(20, "how many; also the most steps in an episode", gt=0, le=4096)

    saved = ("bits", "goals")
    settings: Settings

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.own_time_limit = count = settings.bits
        keys = "achieved_goal", "desired_goal", "observation"
        self.spaces = Spaces(Dict({key: MultiBinary(count) for key in keys}), Discrete(count))
        self.bits, self.goals = np.zeros((2, self.copies, count), bool)

    def begin(self, copies: Array, seeds: list[int]) -> Observation:
        for copy, seed in zip(copies, seeds, strict=True):
            rng, bits, goal = np.random.default_rng(seed), self.bits[copy], self.goals[copy]
            goal[:] = bits[:] = rng.random(len(bits)) < 0.5
            while (bits == goal).all():
                goal[:] = rng.random(len(bits)) < 0.5
        return self._observe(copies)

    def advance(self, actions: Array) -> Outcome:
        copies = np.arange(self.copies)
        self.bits[copies, actions[:, 0]] ^= True
        reward, reached = self.judge(self.bits, self.goals)
        return self._observe(copies), reward, reached, np.zeros_like(reached)

    def judge(self, achieved: Array, desired: Array) -> tuple[Array, Array]:
        reached = (achieved == desired).all(1)
        return reached - 1.0, reached

    def measures(self, copy: int) -> dict[str, float]:
        return {"success": float((self.bits[copy] == self.goals[copy]).all())}

    def _observe(self, copies: Array) -> Observation:
        bits = self.bits[copies].astype(np.float32)
        return {
            "observation.achieved_goal": bits,
            "observation.desired_goal": self.goals[copies].astype(np.float32),
            "observation.observation": bits,
        }


class DeepChain(Environment):
    """A row of states (Osband et al., 2016). Staying at the near end pays 0.001 a step, and at the
    far end 1, for a best return of 10. Which action leads on differs from state to state.
    """

    class Settings(Environment.Settings):
        length: Count = setting(30, "states; an episode has 8 steps more", gt=2, le=10_000)

    saved = ("places", "arrived")
    settings: Settings

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.own_time_limit = settings.length + 8
        self.spaces = Spaces(Discrete(settings.length), Discrete(2))
        # The same in every run, and no pattern that an untrained network could follow by chance.
        self.onward = np.random.default_rng(settings.length).integers(2, size=settings.length)
        self.places, self.arrived = np.zeros(self.copies, np.int64), np.zeros(self.copies, bool)

    def begin(self, copies: Array, seeds: list[int]) -> Observation:
        self.places[copies], self.arrived[copies] = 1, False
        return {"observation": self.places[copies, None]}

    def advance(self, actions: Array) -> Outcome:
        before, end = self.places, self.settings.length - 1
        self.places = (before + np.where(actions[:, 0] == self.onward[before], 1, -1)).clip(0, end)
        reward = (self.places == before) * np.where(before == end, 1, 0.001)
        self.arrived |= reward == 1
        never = np.zeros(self.copies, bool)
        return {"observation": self.places[:, None].copy()}, reward, never, never

    def measures(self, copy: int) -> dict[str, float]:
        return {"success": float(self.arrived[copy])}
