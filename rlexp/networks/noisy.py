"""Layers with learned noise on their weights (Fortunato et al., 2018)."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn import functional


class NoisyLinear(nn.Module):
    """Like dropout, it draws from torch's generator, and only in training mode."""

    def __init__(self, plain: nn.Linear, deviation: float) -> None:
        super().__init__()
        self.weight, self.bias = plain.weight, plain.bias
        deviation /= plain.in_features**0.5
        self.weight_noise = nn.Parameter(torch.full_like(plain.weight, deviation))
        self.bias_noise = nn.Parameter(torch.full_like(plain.bias, deviation))

    def forward(self, inputs: Tensor) -> Tensor:
        if not self.training:
            return functional.linear(inputs, self.weight, self.bias)
        draws = torch.randn(sum(self.weight.shape), device=inputs.device)
        by_output, by_input = (draws.sign() * draws.abs().sqrt()).split(list(self.weight.shape))
        weight = self.weight + self.weight_noise * by_output.outer(by_input)
        return functional.linear(inputs, weight, self.bias + self.bias_noise * by_output)


@contextmanager
def shaken(module: nn.Module) -> Iterator[None]:
    """Switch the noise on, and nothing else that training mode would."""
    layers = nn.ModuleList(each for each in module.modules() if isinstance(each, NoisyLinear))
    layers.train()
    try:
        yield
    finally:
        layers.eval()


def make_noisy(module: nn.Module, deviation: float) -> None:
    for name, child in module.named_children():
        if isinstance(child, nn.Linear):
            setattr(module, name, NoisyLinear(child, deviation))
        else:
            make_noisy(child, deviation)
