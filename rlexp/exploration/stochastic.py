from torch import Tensor

from rlexp.core.trees import Array
from rlexp.exploration.base import Exploration
from rlexp.networks.distributions import Distribution


class Stochastic(Exploration):
    """Samples from the policy's own distribution."""

    def noise(self, progress: float) -> Array:
        return self.actions.noise(self.rng, self.copies)

    def choose(self, distribution: Distribution, noise: Tensor) -> Tensor:
        return distribution.sample(noise)
