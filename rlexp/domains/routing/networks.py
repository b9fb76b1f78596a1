"""The networks of the two levels' policies."""

from typing import Any

from gymnasium.spaces import Box
from torch import Tensor, nn

from rlexp.core.spaces import Spaces
from rlexp.core.steps import Observation
from rlexp.domains.routing.attention import Paths, PathSolver
from rlexp.networks.policy import Network


class GridEncoder(nn.Sequential):
    """A small CNN over the pooled cities."""

    def __init__(self, observation_space: Box, width: int = 16) -> None:
        channels = observation_space.shape[0]
        super().__init__(
            nn.Conv2d(channels, width, 3, 2, 1),
            nn.ReLU(),
            nn.Conv2d(width, width, 3, 2, 1),
            nn.ReLU(),
            nn.Flatten(),
        )


class PathNetwork(nn.Module):
    """The lower level alone."""

    encoder = None  # nothing is shared with a critic, or remembered

    def __init__(self, spaces: Spaces, width: int, layers: int) -> None:
        super().__init__()
        self.solver = PathSolver(spaces.actions.parts, width, layers)

    def forward(self, observation: Observation) -> Paths:
        points: Tensor = observation["observation"]
        return Paths(self.solver, points)


class TwoLevels(Network):
    """The upper level, carrying the lower one under the name that `PathNetwork` has for it."""

    def __init__(self, spaces: Spaces, settings: Any, head: Any, solver: dict[str, int]) -> None:
        super().__init__(spaces, settings, head)
        self.solver = PathSolver(**solver)


def learned_solver(policy: Any) -> PathSolver | None:
    network = policy.network
    return network.solver if isinstance(network, PathNetwork | TwoLevels) else None
