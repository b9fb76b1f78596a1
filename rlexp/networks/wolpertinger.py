"""A policy for many discrete actions that lie on a grid (Dulac-Arnold et al., 2015)."""

from collections.abc import Sequence

import torch
from torch import Tensor

from rlexp.core.settings import Part
from rlexp.core.spaces import Spaces
from rlexp.core.steps import MASK, Observation
from rlexp.networks.critics import ActionCritics
from rlexp.networks.distributions import Choices
from rlexp.networks.policy import Network, NetworkSettings

_PASSED_OVER = -1e20  # above an illegal action's score, below any value


class Refining(Network):
    """The actor proposes a point, and a critic scores the legal actions that are nearest to it."""

    points: Tensor

    def __init__(
        self,
        spaces: Spaces,
        settings: NetworkSettings,
        head: Part,
        grid: Sequence[int],
        neighbours: int,
        critics: int,
        layer_noise: float,
    ) -> None:
        super().__init__(spaces, settings, head, layer_noise)
        points = torch.cartesian_prod(*(torch.linspace(-1, 1, side) for side in grid))
        self.register_buffer("points", points.reshape(-1, len(grid)), persistent=False)
        self.neighbours = min(neighbours, len(points))
        self.critics = ActionCritics(self.encoder, self.features + len(grid), settings, critics)

    def decide(self, features: Tensor, observation: Observation) -> Choices:
        proposal, mask = super().decide(features, observation).mode(), observation.get(MASK)
        distances = (proposal.unsqueeze(1) - self.points).square().sum(-1)
        if mask is not None:
            distances = torch.where(mask, distances, torch.inf)
        nearest = distances.topk(self.neighbours, largest=False).indices
        repeated = features.unsqueeze(1).expand(-1, self.neighbours, -1)
        values = self.critics(repeated, self.points[nearest], count=1)[0]
        scores = torch.full_like(distances, _PASSED_OVER).scatter(1, nearest, values)
        return Choices.of_one_part(scores, mask)
