"""A policy's last layer, which turns hidden features into a distribution over actions."""

from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from rlexp.core.actions import ContinuousActions, DiscreteActions
from rlexp.learning.value_forms import Categorical, Quantiles, Scalar
from rlexp.networks.distributions import (
    ActionValues,
    Choices,
    Estimates,
    Gaussian,
    Peak,
    Point,
    Squashed,
)

Form = Literal["scalar", "categorical", "quantile"]
_LOG_STD_RANGE = -20, 2
_FIRST_VALUE_RANGE = -100, 100  # holds rewards up to 1 at the usual discount


class ChoiceHead(nn.Module):
    """A score for each choice. A dueling head adds a state's value to centred advantages."""

    grid: Tensor
    exists: Tensor

    def __init__(
        self, width: int, actions: DiscreteActions, dueling: bool = False, each: int = 1
    ) -> None:
        """`each` is how many outputs a choice has."""
        super().__init__()
        self.each = each
        self.scores = nn.Linear(width, actions.outputs * each)
        self.value = nn.Linear(width, each) if dueling else None
        self.padded = not actions.exists.all()
        self.register_buffer("grid", torch.tensor(actions.grid), persistent=False)
        self.register_buffer("exists", torch.tensor(actions.exists), persistent=False)

    def forward(self, hidden: Tensor, mask: Tensor | None) -> Choices:
        return Choices(self.outputs(hidden).squeeze(-1), self.legal(mask))

    def outputs(self, hidden: Tensor) -> Tensor:
        """Shaped [rows, parts, choices, each]."""
        outputs = self.scores(hidden).unflatten(1, (-1, self.each))
        if self.value is not None:
            outputs = self.value(hidden).unsqueeze(1) + outputs - outputs.mean(1, keepdim=True)
        return self._by_part(outputs)

    def legal(self, mask: Tensor | None) -> Tensor | None:
        legal = None if mask is None else self._by_part(mask)
        if self.padded:
            return self.exists if legal is None else legal & self.exists
        return legal

    def _by_part(self, flat: Tensor) -> Tensor:
        return flat[:, self.grid] if self.padded else flat.unflatten(1, self.grid.shape)


class QHead(ChoiceHead):
    """Q-values in any form, from each member of an ensemble."""

    def __init__(
        self,
        width: int,
        actions: DiscreteActions,
        dueling: bool,
        members: int,
        form: Form,
        atoms: int,
        value_range: tuple[float, float] | None,
    ) -> None:
        super().__init__(width, actions, dueling, members * (1 if form == "scalar" else atoms))
        self.members = members
        plain = Quantiles if form == "quantile" else Scalar
        ends = value_range or _FIRST_VALUE_RANGE
        self.form = Categorical(atoms, *ends) if form == "categorical" else plain()

    def forward(self, hidden: Tensor, mask: Tensor | None) -> ActionValues:
        outputs = self.outputs(hidden).unflatten(-1, (self.members, -1)).movedim(-2, 0)
        scores, legal = self.form.mean(self.form.read(outputs)), self.legal(mask)
        members = Estimates(scores, legal, outputs=outputs)
        return ActionValues(scores.mean(0), legal, members=members)


class WeighingHead(ChoiceHead):
    """Several outputs for each choice, whose weighted sum is its score."""

    weights: Tensor

    def __init__(
        self, width: int, actions: DiscreteActions, weights: Sequence[float], dueling: bool = False
    ) -> None:
        super().__init__(width, actions, dueling, len(weights))
        self.register_buffer("weights", torch.tensor(weights).float(), persistent=False)

    def forward(self, hidden: Tensor, mask: Tensor | None) -> Estimates:
        outputs = self.outputs(hidden)
        return Estimates((outputs * self.weights).sum(-1), self.legal(mask), outputs=outputs)


class PointHead(nn.Module):
    def __init__(self, width: int, parts: int) -> None:
        super().__init__()
        self.action = nn.Linear(width, parts)
        with torch.no_grad():  # start in the middle, where tanh has a slope
            self.action.weight.mul_(0.1)
            self.action.bias.zero_()

    def forward(self, hidden: Tensor, mask: Tensor | None) -> Point:
        return Point(self.action(hidden).tanh())


class PeakHead(PointHead):
    def __init__(self, width: int, parts: int) -> None:
        super().__init__(width, parts)
        self.parts = parts
        self.value = nn.Linear(width, 1)
        self.slopes = nn.Linear(width, parts * parts)

    def forward(self, hidden: Tensor, mask: Tensor | None) -> Peak:
        raw = self.slopes(hidden).unflatten(1, (self.parts, self.parts))
        slopes = raw.tril(-1) + functional.softplus(raw).tril().triu()
        return Peak(super().forward(hidden, mask).action, self.value(hidden).squeeze(-1), slopes)


class GaussianHead(nn.Module):
    """A mean for each observation, with a learned deviation that is the same for all."""

    def __init__(self, width: int, actions: ContinuousActions, log_std_init: float = 0) -> None:
        super().__init__()
        self.mean = nn.Linear(width, actions.outputs)
        self.log_std = nn.Parameter(torch.full((actions.outputs,), float(log_std_init)))

    def forward(self, hidden: Tensor, mask: None) -> Gaussian:
        # A copy, since a result must not change with the weights.
        return Gaussian(self.mean(hidden), self.log_std.clone())


class SquashedGaussianHead(nn.Module):
    def __init__(self, width: int, actions: ContinuousActions) -> None:
        super().__init__()
        self.moments = nn.Linear(width, 2 * actions.outputs)

    def forward(self, hidden: Tensor, mask: None) -> Squashed:
        mean, log_std = self.moments(hidden).chunk(2, -1)
        return Squashed(Gaussian(mean, log_std.clamp(*_LOG_STD_RANGE)))
