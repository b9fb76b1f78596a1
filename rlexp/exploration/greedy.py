from torch import Tensor

from rlexp.core.context import Context
from rlexp.core.settings import setting
from rlexp.exploration.base import Exploration
from rlexp.networks.distributions import Distribution


class Greedy(Exploration):
    """Always takes the policy's best action."""

    def choose(self, distribution: Distribution, noise: tuple[()]) -> Tensor:
        return distribution.mode()


class NoisyLayers(Greedy):
    """Takes the best action of a policy whose layers have learned noise."""

    class Settings(Exploration.Settings):
        deviation: float = setting(0.5, "of a layer's first noise, for inputs of size 1", gt=0)

    def __init__(self, settings: Settings, context: Context) -> None:
        super().__init__(settings, context)
        self.layer_noise = settings.deviation
