from typing import Any

from torch import Tensor

from rlexp.core.schedules import Amount
from rlexp.core.settings import setting
from rlexp.core.trees import Array
from rlexp.exploration.base import Exploration
from rlexp.networks.distributions import Distribution, Point


class Stochastic(Exploration):
    """Samples from the policy's own distribution."""

    def prepare(self, distribution: Any) -> None:
        self.require(
            not isinstance(distribution, Point),
            "a policy that is not deterministic. Try exploration=additive_noise",
        )

    def noise(self, progress: float) -> Array:
        return self.actions.noise(self.rng, self.copies)

    def choose(self, distribution: Distribution, noise: Tensor) -> Tensor:
        return distribution.sample(noise)


class Boltzmann(Exploration):
    """Draws each action in proportion to exp(score / temperature)."""

    class Settings(Exploration.Settings):
        temperature: Amount = setting(
            {"start": 1.0, "end": 0.05, "over": 0.5}, "in the units of the Q-values; 0 is greedy"
        )

    settings: Settings

    def prepare(self, distribution: Any) -> None:
        self.require_actions(discrete=True)

    def noise(self, progress: float) -> Array:
        return self.actions.noise(self.rng, self.copies) * self.settings.temperature(progress)

    def choose(self, distribution: Distribution, noise: Tensor) -> Tensor:
        return distribution.sample(noise)
