"""The adapter at which Gymnasium's conventions end."""

from typing import Any

import gymnasium
import numpy as np

from rlexp.core.errors import RlexpError
from rlexp.core.settings import setting
from rlexp.core.spaces import Spaces
from rlexp.core.steps import Observation
from rlexp.core.trees import Array
from rlexp.environments.base import Environment, Outcome


class GymEnvironment(Environment):
    """Any Gymnasium environment, by its id."""

    class Settings(Environment.Settings):
        id: str = setting(..., "a registered id, or module:id to import the module first")
        kwargs: dict[str, Any] = setting({}, "arguments for gymnasium.make")
        info_keys: list[str] = setting([], "info entries to log, as they stand at an episode's end")

    settings: Settings
    most_test_copies = 16

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        try:
            self.envs = [
                gymnasium.make(settings.id, disable_env_checker=True, **settings.kwargs)
                for _ in range(self.copies)
            ]
        except gymnasium.error.Error as error:
            raise RlexpError(f"Cannot make {settings.id}: {error}") from None
        first = self.envs[0]
        self.spaces = Spaces(first.observation_space, first.action_space)
        self.own_time_limit = first.spec.max_episode_steps if first.spec else None
        self.infos: list[dict[str, Any]] = [{}] * self.copies

    def begin(self, copies: Array, seeds: list[int]) -> Observation:
        first = self.spaces.blank_observation(len(copies))
        for row, (copy, seed) in enumerate(zip(copies, seeds, strict=True)):
            self.spaces.write_observation(first, row, self.envs[copy].reset(seed=seed)[0])
        return first

    def advance(self, actions: Array) -> Outcome:
        following, reward = self.spaces.blank_observation(self.copies), np.empty(self.copies)
        terminated, truncated = np.empty((2, self.copies), bool)
        for copy, env in enumerate(self.envs):
            result = env.step(self.spaces.actions.unpack(actions[copy]))
            raw, reward[copy], terminated[copy], truncated[copy], self.infos[copy] = result
            self.spaces.write_observation(following, copy, raw)
        return following, reward, terminated, truncated

    def measures(self, copy: int) -> dict[str, float]:
        info = self.infos[copy]
        return {key: float(info[key]) for key in self.settings.info_keys if key in info}

    def close(self) -> None:
        for env in self.envs:
            env.close()
