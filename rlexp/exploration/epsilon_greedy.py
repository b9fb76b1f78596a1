from typing import Any

import torch
from torch import Tensor

from rlexp.core.schedules import Share
from rlexp.core.settings import setting
from rlexp.core.trees import Array
from rlexp.exploration.base import Exploration
from rlexp.networks.distributions import Choices


class EpsilonGreedy(Exploration):
    """Takes the best action, or now and then a random legal one."""

    class Settings(Exploration.Settings):
        epsilon: Share = setting(
            {"start": 1.0, "end": 0.05, "over": 0.1}, "the chance of a random action"
        )

    settings: Settings

    def prepare(self, distribution: Any) -> None:
        self.require_actions(discrete=True)

    def noise(self, progress: float) -> tuple[Array, Array, Array]:
        explores = self.rng.random((self.copies, 1)) < self.settings.epsilon(progress)
        return explores, self.actions.noise(self.rng, self.copies), self.leaning(progress)

    def choose(self, distribution: Choices, noise: tuple[Tensor, Tensor, Tensor]) -> Tensor:
        explores, draws, leaning = noise
        scores = self.scores(distribution, leaning)
        return distribution.best(torch.where(explores.unsqueeze(-1), draws, scores))

    def leaning(self, progress: float) -> Any:
        """Any arrays that `scores` needs."""
        return ()

    def scores(self, distribution: Any, leaning: Any) -> Tensor:
        """What decides which action is the best."""
        return distribution.scores
