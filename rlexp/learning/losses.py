"""Losses and targets as pure functions of tensors, with one value for each row."""

import torch
from torch import Tensor


def td_target(reward: Tensor, discount: Tensor, next_value: Tensor) -> Tensor:
    return (reward + discount * next_value).detach()


def huber(error: Tensor) -> Tensor:
    return torch.where(error.abs() < 1, error.square() / 2, error.abs() - 0.5)


def clipped_surrogate(ratio: Tensor, advantage: Tensor, clip_range: Tensor) -> Tensor:
    clipped = ratio.clamp(1 - clip_range, 1 + clip_range)
    return -torch.minimum(ratio * advantage, clipped * advantage)


def approximate_kl(log_ratio: Tensor) -> Tensor:
    """An unbiased estimate of KL(old, new) that is never negative."""
    return log_ratio.exp() - 1 - log_ratio
