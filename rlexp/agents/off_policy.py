"""Agents that learn from a replay memory."""

from abc import abstractmethod
from collections.abc import Iterator

import numpy as np
from torch import Tensor

from rlexp.agents.base import Agent
from rlexp.core.settings import Count, setting
from rlexp.core.steps import Batch
from rlexp.core.trees import Array, Tree
from rlexp.learning.step import Metrics
from rlexp.memories.replay import ReplayMemory
from rlexp.signals.signals import Signals


class OffPolicyAgent(Agent):
    class Settings(Agent.Settings):
        train_every: Count = setting(
            1, "steps, summed over copies, between rounds of updates", gt=0, adjustable=True
        )
        gradient_steps: Count = setting(1, "updates in a round", gt=0, adjustable=True)
        n_step: Count = setting(
            1, "rewards summed before a target uses a value", gt=0, le=1000, adjustable=True
        )

    saved = ("steps",)
    usual_heatup = 1000
    settings: Settings
    memory: ReplayMemory

    def setup(self) -> None:
        self.require(isinstance(self.memory, ReplayMemory), "a replay memory: memory=replay")
        self.steps = 0  # of training, summed over copies
        rows = self.settings.batch_size
        observation, number = self.spaces.blank_observation(rows), np.zeros(rows, np.float32)
        example = Batch(observation, self.spaces.actions.blank(rows), number, number, observation)
        self.update_step = self.make_update(self.update, example, self.update_noise(rows))

    @abstractmethod
    def update(self, batch: Batch, noise: Tree) -> dict[str, Tensor]:
        """Learn from one minibatch."""

    def update_noise(self, *rows: int) -> Tree:
        """The random arrays that `update` needs."""
        return ()

    @property
    def updates_per_step(self) -> float:
        return self.settings.gradient_steps / self.settings.train_every

    def periods_ended(self, period: int) -> int:
        """How many periods of this many steps ended within the copies' latest step."""
        return self.steps // period - (self.steps - self.copies) // period

    def learn(self, progress: float, signals: Signals) -> Iterator[Metrics]:
        settings = self.settings
        self.steps += self.copies
        self.before_updates()
        due = self.periods_ended(settings.train_every) * settings.gradient_steps
        if not due:
            return
        self.policy.normalizer.refresh()
        self.dials.turn_to(progress)
        gamma = settings.gamma(progress)

        def gather(rows: Array) -> tuple[Batch, Tree]:
            batches = self.memory.gather(rows, gamma, settings.n_step, self.reward_filter)
            return batches, self.update_noise(*rows.shape)

        yield from self.update_step.each(self.memory.draw(due, settings.batch_size), gather)

    def before_updates(self) -> None:
        """Called after every training step, whether or not updates are due."""
