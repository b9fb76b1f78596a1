"""The two searches of a trust-region step."""

from collections.abc import Callable

import torch
from torch import Tensor

_SHRINK = 0.8


def conjugate_gradients(multiply: Callable[[Tensor], Tensor], b: Tensor, steps: int) -> Tensor:
    """Approach the x with Ax = b, for a positive definite A that is known by its products."""
    x, residual, direction = torch.zeros_like(b), b, b
    for _ in range(steps):
        size = residual @ residual
        if size <= 1e-12 * (b @ b):
            break
        product = multiply(direction)
        length = size / (direction @ product)
        x, residual = x + length * direction, residual - length * product
        direction = residual + residual @ residual / size * direction
    return x


def backtrack(weights: Tensor, step: Tensor, acceptable: Callable[[], bool], tries: int) -> float:
    """Move the weights by the largest acceptable share of the step, or leave them as they were."""
    start = weights.clone()
    for share in (_SHRINK**attempt for attempt in range(tries)):
        weights.copy_(start + share * step)
        if acceptable():
            return share
    weights.copy_(start)
    return 0.0
