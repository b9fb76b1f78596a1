from collections.abc import Iterable

import torch
from torch import Tensor, nn

from rlexp.learning.parameters import FlatParameters


class Adam(FlatParameters):
    """Backward pass, gradient clipping and Adam as plain tensor operations, which compile."""

    mean: Tensor
    square: Tensor
    mean_bias: Tensor
    square_bias: Tensor

    def __init__(self, parameters: Iterable[nn.Parameter], eps: float = 1e-8) -> None:
        super().__init__(parameter for parameter in parameters if parameter.requires_grad)
        self.eps = eps
        self.register_buffer("mean", torch.zeros_like(self.flat))
        self.register_buffer("square", torch.zeros_like(self.flat))
        # 1 - beta ** steps, kept as running values: compiled, a power is redone for each weight.
        self.register_buffer("mean_bias", torch.zeros(()))
        self.register_buffer("square_bias", torch.zeros(()))

    def step(self, loss: Tensor, lr: Tensor | float, max_norm: Tensor | None = None) -> Tensor:
        """Descend on `loss` and return the gradient's norm before clipping."""
        gradient = self.gradient(loss)
        norm = gradient.square().sum().sqrt()
        if max_norm is not None:
            gradient = gradient * (max_norm / (norm + 1e-6)).clamp(max=1)

        _average(self.mean, self.mean_bias, gradient, beta=0.9)
        _average(self.square, self.square_bias, gradient.square(), beta=0.999)
        root = self.square_bias.sqrt()
        rate = lr * root / self.mean_bias
        self.flat.sub_(rate * self.mean / (self.square.sqrt() + self.eps * root))
        return norm


def _average(average: Tensor, bias: Tensor, sample: Tensor, beta: float) -> None:
    average.mul_(beta).add_(sample, alpha=1 - beta)
    bias.mul_(beta).add_(1 - beta)
