"""Goal environments in Gymnasium's convention. Workers import this file: no torch here."""

from typing import ClassVar

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict


class Unjudged(gymnasium.Env):
    """A point that moves in a square, and pays 1 for each step that ends away from its goal."""

    observation_space = Dict(
        {key: Box(-1, 1, (2,), float) for key in ("observation", "achieved_goal", "desired_goal")}
    )
    action_space = Box(-1, 1, (2,))
    ends_at_goal: ClassVar = False

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.goal = self.np_random.uniform(-1, 1, (2, 2))
        self.radius = 0.2  # so that judging needs a reset first
        return self.observe(), {}

    def step(self, action):
        self.place = (self.place + 0.3 * action).clip(-1, 1)
        near = bool(self.near(self.place, self.goal))
        return self.observe(), near - 1.0, near and self.ends_at_goal, False, {}

    def near(self, achieved, desired):
        return np.linalg.norm(achieved - desired, axis=-1) < self.radius

    def observe(self):
        return {"observation": self.place, "achieved_goal": self.place, "desired_goal": self.goal}


class Staying(Unjudged):
    def compute_reward(self, achieved_goal, desired_goal, info):
        return self.near(achieved_goal, desired_goal) - 1.0


class Arriving(Staying):
    ends_at_goal = True

    def compute_terminated(self, achieved_goal, desired_goal, info):
        return self.near(achieved_goal, desired_goal)
