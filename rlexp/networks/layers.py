from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

import torch
from torch import Tensor, nn

Activation = Literal["tanh", "relu", "elu", "gelu", "silu"]
_ACTIVATIONS = {"tanh": nn.Tanh, "relu": nn.ReLU, "elu": nn.ELU, "gelu": nn.GELU, "silu": nn.SiLU}


class MLP(nn.Sequential):
    """Hidden layers, and a linear layer after them if `outputs` is given."""

    def __init__(
        self, inputs: int, hidden: Sequence[int], activation: Activation, outputs: int | None = None
    ) -> None:
        super().__init__()
        widths = [inputs, *hidden]
        for sizes in pairwise(widths):
            self.extend([nn.Linear(*sizes), _ACTIVATIONS[activation]()])
        if outputs is not None:
            self.append(nn.Linear(widths[-1], outputs))
        self.width = outputs or widths[-1]


@torch.no_grad()
def initialize_orthogonally(module: nn.Module, gain: float) -> None:
    for layer in module.modules():
        if isinstance(layer, nn.Linear | nn.Conv2d):
            nn.init.orthogonal_(layer.weight, gain)
            if layer.bias is not None:
                layer.bias.zero_()


def join(parts: Sequence[Tensor]) -> Tensor:
    return parts[0] if len(parts) == 1 else torch.cat(list(parts), -1)
