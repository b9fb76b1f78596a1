"""The action filters for which Gymnasium has no wrapper of its own."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary

from rlexp.core.steps import MASK


class Restrict(gymnasium.Wrapper):
    """Offer only a part of a box of actions. This also gives an unbounded box its bounds."""

    def __init__(
        self, env: gymnasium.Env, low: float | list[float], high: float | list[float]
    ) -> None:
        super().__init__(env)
        box: Any = env.action_space
        if not isinstance(box, Box):
            raise TypeError(f"this filter needs Box actions, not {box}")
        least, most = np.full(box.shape, low, box.dtype), np.full(box.shape, high, box.dtype)
        if not ((box.low <= least) & (least <= most) & (most <= box.high)).all():
            raise ValueError(f"low and high should lie in order within {box}")
        self.action_space = Box(least, most, dtype=least.dtype.type)


class Subset(gymnasium.Wrapper):
    """Offer only these discrete actions, numbered from 0, and cut any mask down to them."""

    def __init__(self, env: gymnasium.Env, actions: list[int]) -> None:
        super().__init__(env)
        space, observed = env.action_space, env.observation_space
        if not isinstance(space, Discrete):
            raise TypeError(f"this filter needs Discrete actions, not {space}")
        if not actions or not all(map(space.contains, actions)):
            raise ValueError(f"actions should list members of {space}")
        self.actions = list(actions)
        self.places = np.array(actions) - space.start
        self.action_space = Discrete(len(actions))
        if isinstance(observed, Dict) and MASK in observed.spaces:
            shape = (*(observed[MASK].shape or ())[:-1], len(actions))
            self.observation_space = Dict({**observed.spaces, MASK: MultiBinary(shape)})

    def reset(self, **arguments: Any) -> Any:
        observation, info = self.env.reset(**arguments)
        return self._cut(observation), self._cut(info)

    def step(self, action: Any) -> Any:
        observation, *outcome, info = self.env.step(self.actions[action])
        return self._cut(observation), *outcome, self._cut(info)

    def _cut(self, entries: Any) -> Any:
        mask = entries.get(MASK) if isinstance(entries, dict) else None
        if mask is None or not len(mask):
            return entries
        return entries | {MASK: np.asarray(mask, bool)[..., self.places].astype(np.int8)}
