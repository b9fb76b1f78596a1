"""The forms that an action's value can take: one number, quantiles, or a histogram.

Each is a vector of atoms along the last axis, and gives its own target and loss.
"""

import torch
from torch import Tensor, nn

from rlexp.learning.losses import huber, td_target


class Scalar(nn.Module):
    def read(self, outputs: Tensor) -> Tensor:
        """A network's outputs as atoms, in a form that can be averaged."""
        return outputs

    def mean(self, atoms: Tensor) -> Tensor:
        return atoms.mean(-1)

    def target(self, reward: Tensor, discount: Tensor, next_atoms: Tensor) -> Tensor:
        return td_target(reward, discount, next_atoms)

    def loss(self, outputs: Tensor, target: Tensor) -> Tensor:
        return huber(outputs - target).mean(-1)


class Quantiles(Scalar):
    """Quantile regression (Dabney et al., 2018)."""

    def loss(self, outputs: Tensor, target: Tensor) -> Tensor:
        count = outputs.shape[-1]
        levels = (torch.arange(count, device=outputs.device) + 0.5) / count
        errors = target.unsqueeze(-1) - outputs.unsqueeze(-2)
        return (torch.where(errors < 0, 1 - levels, levels) * huber(errors)).mean(-2).sum(-1)


class Categorical(Scalar):
    """Probabilities of evenly spaced returns (Bellemare et al., 2017)."""

    support: Tensor

    def __init__(self, atoms: int, low: float, high: float) -> None:
        super().__init__()
        self.register_buffer("support", torch.linspace(low, high, atoms))

    def read(self, outputs: Tensor) -> Tensor:
        return outputs.softmax(-1)

    def mean(self, atoms: Tensor) -> Tensor:
        return (atoms * self.support).sum(-1)

    def target(self, reward: Tensor, discount: Tensor, next_atoms: Tensor) -> Tensor:
        """Each return moves, and shares its probability between its two new neighbours."""
        support = self.support
        spacing = (support[-1] - support[0]) / (len(support) - 1)
        moved = td_target(reward, discount, support).clamp(support[0], support[-1])
        shares = (1 - (moved.unsqueeze(-2) - support[:, None]).abs() / spacing).relu()
        return (shares * next_atoms.unsqueeze(-2)).sum(-1)

    def loss(self, outputs: Tensor, target: Tensor) -> Tensor:
        return -(target * outputs.log_softmax(-1)).sum(-1)
