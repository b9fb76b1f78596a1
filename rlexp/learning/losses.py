"""Losses and targets as pure functions of tensors, with one value for each row."""

import torch
from torch import Tensor


def td_target(reward: Tensor, discount: Tensor, next_value: Tensor) -> Tensor:
    return (reward + discount * next_value).detach()


def huber(error: Tensor) -> Tensor:
    return torch.where(error.abs() < 1, error.square() / 2, error.abs() - 0.5)


def standardized(values: Tensor, weight: Tensor) -> Tensor:
    """To a mean of 0 and a deviation of 1, under weights that sum to 1."""
    centred = values - (weight * values).sum()
    return centred / ((weight * centred.square()).sum().sqrt() + 1e-8)


def clipped_surrogate(ratio: Tensor, advantage: Tensor, clip_range: Tensor) -> Tensor:
    clipped = ratio.clamp(1 - clip_range, 1 + clip_range)
    return -torch.minimum(ratio * advantage, clipped * advantage)


def retrace(errors: Tensor, traces: Tensor) -> Tensor:
    """sums[t] = errors[t] + traces[t] * sums[t + 1], with steps along the first axis."""
    steps = torch.arange(len(errors), device=errors.device)
    ahead = (steps - steps[:, None]).unsqueeze(-1)  # [from, to, 1]
    # As one product and not a loop, which would be slow to compile.
    reach = torch.where(ahead > 0, traces.roll(1, 0), 1).cumprod(1)
    return torch.where(ahead >= 0, reach * errors, 0).sum(1)


def approximate_kl(log_ratio: Tensor) -> Tensor:
    """An unbiased estimate of KL(old, new) that is never negative."""
    return log_ratio.exp() - 1 - log_ratio
