"""A policy's last layer, which turns hidden features into a distribution over actions."""

import torch
from torch import Tensor, nn

from rlexp.core.actions import ContinuousActions, DiscreteActions
from rlexp.networks.distributions import Choices, Gaussian, Squashed

_LOG_STD_RANGE = -20, 2


class ChoiceHead(nn.Module):
    """Logits or Q-values. A dueling head adds a state's value to centred advantages."""

    grid: Tensor
    exists: Tensor

    def __init__(self, width: int, actions: DiscreteActions, dueling: bool = False) -> None:
        super().__init__()
        self.scores = nn.Linear(width, actions.outputs)
        self.value = nn.Linear(width, 1) if dueling else None
        self.padded = not actions.exists.all()
        self.register_buffer("grid", torch.tensor(actions.grid), persistent=False)
        self.register_buffer("exists", torch.tensor(actions.exists), persistent=False)

    def forward(self, hidden: Tensor, mask: Tensor | None) -> Choices:
        scores = self.scores(hidden)
        if self.value is not None:
            scores = self.value(hidden) + scores - scores.mean(-1, keepdim=True)
        legal = None if mask is None else self._by_part(mask)
        if self.padded:
            legal = self.exists if legal is None else legal & self.exists
        return Choices(self._by_part(scores), legal)

    def _by_part(self, flat: Tensor) -> Tensor:
        return flat[:, self.grid] if self.padded else flat.unflatten(1, self.grid.shape)


class GaussianHead(nn.Module):
    """A mean for each observation, with a learned deviation that is the same for all."""

    def __init__(self, width: int, actions: ContinuousActions, log_std_init: float = 0) -> None:
        super().__init__()
        self.mean = nn.Linear(width, actions.outputs)
        self.log_std = nn.Parameter(torch.full((actions.outputs,), float(log_std_init)))

    def forward(self, hidden: Tensor, mask: None) -> Gaussian:
        return Gaussian(self.mean(hidden), self.log_std)


class SquashedGaussianHead(nn.Module):
    def __init__(self, width: int, actions: ContinuousActions) -> None:
        super().__init__()
        self.moments = nn.Linear(width, 2 * actions.outputs)

    def forward(self, hidden: Tensor, mask: None) -> Squashed:
        mean, log_std = self.moments(hidden).chunk(2, -1)
        return Squashed(Gaussian(mean, log_std.clamp(*_LOG_STD_RANGE)))
