import torch
from torch import Tensor

from rlexp.core.actions import DiscreteActions
from rlexp.core.context import Context
from rlexp.core.errors import RlexpError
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

    def __init__(self, settings: Settings, context: Context) -> None:
        super().__init__(settings, context)
        if not isinstance(self.actions, DiscreteActions):
            raise RlexpError(
                f"exploration=epsilon_greedy needs discrete actions, not {self.actions.space}."
            )

    def noise(self, progress: float) -> tuple[Array, Array]:
        explores = self.rng.random((self.copies, 1)) < self.settings.epsilon(progress)
        return explores, self.actions.noise(self.rng, self.copies)

    def choose(self, distribution: Choices, noise: tuple[Tensor, Tensor]) -> Tensor:
        explores, draws = noise
        return torch.where(explores, distribution.sample_uniformly(draws), distribution.mode())
