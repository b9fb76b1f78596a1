from torch import Tensor

from rlexp.exploration.base import Exploration
from rlexp.networks.distributions import Distribution


class Greedy(Exploration):
    """Always takes the policy's best action."""

    def noise(self, progress: float) -> tuple[()]:
        return ()

    def choose(self, distribution: Distribution, noise: tuple[()]) -> Tensor:
        return distribution.mode()
