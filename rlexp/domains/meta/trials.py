"""The meta wrapper of RL² (Duan et al., 2016)."""

from typing import Annotated, Literal, cast

import numpy as np
from gymnasium.spaces import Box, Dict
from pydantic import field_validator

from rlexp.core.actions import DiscreteActions
from rlexp.core.errors import RlexpError
from rlexp.core.settings import Count, Part, setting, subclass_of
from rlexp.core.spaces import Spaces
from rlexp.core.state import State
from rlexp.core.steps import ENDED, LAST_ACTION, LAST_REWARD, MASK, Observation
from rlexp.core.streams import EpisodeSeeds
from rlexp.core.trees import Array
from rlexp.domains.meta.families import Solvable
from rlexp.environments.base import Environment, Outcome


class Trials(Environment):
    """An episode here is a trial: several episodes of one task, ended by a termination.

    Beside the task's observation it shows the last action and reward, and if an episode just ended.
    """

    class Settings(Environment.Settings):
        family: Annotated[Part, subclass_of(Environment)] = setting(
            ..., "any environment whose seed picks its task"
        )
        episodes: Count = setting(10, "of the task, in each trial", gt=0)
        pays: Literal["reward", "regret"] = setting(
            "reward", "regret, which is taken off, has the same best policy and far less noise"
        )

        @field_validator("family")
        @classmethod
        def _copies_are_the_trials(cls, family: Part) -> Part:
            if dict(family.settings)["num_envs"] != 1:
                raise ValueError("has a copy for each trial: set environment.num_envs instead")
            return family

        @property
        def most_test_copies(self) -> int:
            return cast(Environment.Settings, self.family.settings).most_test_copies

    saved = ("task_seeds", "played")
    settings: Settings

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        batched = settings.family.to_config() | {"num_envs": self.copies}
        self.task: Environment = Part.from_config(batched).build()
        uncut = self.task.time_limit == self.task.own_time_limit
        if settings.pays == "regret" and not (isinstance(self.task, Solvable) and uncut):
            self.close()
            raise RlexpError(
                "environment.pays=regret needs bandits or random MDPs, without family.max_steps."
            )
        inner, limit = self.task.spaces, self.task.time_limit
        self.own_time_limit = limit and limit * settings.episodes
        seen = {
            "task": inner.observation_space,
            _leaf(LAST_ACTION): Box(-np.inf, np.inf, (inner.actions.outputs,)),
            _leaf(LAST_REWARD): Box(-np.inf, np.inf, (1,)),
            _leaf(ENDED): Box(0, 1, (1,)),
        }
        self.spaces = Spaces(Dict(seen), inner.action_space, inner.masked)
        self.task_seeds, self.played = np.zeros((2, self.copies), np.int64)

    def reset(self, seeds: EpisodeSeeds, cap: int | None = None) -> None:
        self.task.reset(seeds)
        super().reset(seeds, cap)

    def begin(self, copies: Array, seeds: list[int]) -> Observation:
        self.task_seeds[copies], self.played[copies] = seeds, 0
        first = self.task.begin(copies, seeds)
        self.task.start_from(copies, first)
        return self.spaces.blank_observation(len(copies)) | _nested(first)

    def advance(self, actions: Array) -> Outcome:
        task, by_regret = self.task, self.settings.pays == "regret"
        regret = task.regret(actions) if by_regret and isinstance(task, Solvable) else None
        task.observation, reward, terminated, truncated = task.advance(actions)
        task.lengths += 1
        ended = terminated | truncated | (task.lengths >= (task.time_limit or np.inf))
        self.played += ended
        over = self.played == self.settings.episodes
        if (again := np.flatnonzero(ended & ~over)).size:
            task.start_from(again, task.repeat(again, self.task_seeds[again].tolist()))

        seen = _nested(task.observation) | {
            LAST_ACTION: self._as_vector(actions),
            LAST_REWARD: reward[:, None].astype(np.float32),
            ENDED: ended[:, None].astype(np.float32),
        }
        return seen, reward if regret is None else -regret, over, np.zeros_like(over)

    def measures(self, copy: int) -> dict[str, float]:
        """Those of the trial's last episode."""
        return self.task.measures(copy)

    def may_measure(self, name: str) -> bool:
        return self.task.may_measure(name)

    def load_state_dict(self, state: State) -> None:
        super().load_state_dict(state)
        self.inexact = self.task.inexact
        if self.inexact:
            self.restart()

    def close(self) -> None:
        self.task.close()

    def _as_vector(self, decoded: Array) -> Array:
        actions = self.spaces.actions
        if not isinstance(actions, DiscreteActions):
            return decoded.astype(np.float32)
        return actions.as_vector(decoded - actions.first)


def _leaf(key: str) -> str:
    return key.removeprefix("observation.")


def _nested(observation: Observation) -> Observation:
    """The task's leaves as they stand in the trial's observation. Its mask keeps its name."""
    return {
        key if key == MASK else key.replace("observation", "observation.task", 1): values
        for key, values in observation.items()
    }
