"""Random network distillation (Burda et al., 2019): a reward for what has seldom been seen."""

import torch
from torch import Tensor, nn

from rlexp.core.spaces import Spaces
from rlexp.core.steps import Observation
from rlexp.learning.adam import Adam
from rlexp.networks.encoders import Encoder, feature_width
from rlexp.networks.layers import MLP, initialize_orthogonally
from rlexp.networks.text import TextSettings

_HIDDEN, _OUTPUTS, _RATE = [64], 32, 1e-3


class Novelty(nn.Module):
    """One network learns to copy another, random one. It errs most where it has practised least."""

    total: Tensor
    count: Tensor

    def __init__(self, spaces: Spaces, text: TextSettings) -> None:
        super().__init__()
        self.random = _network(spaces, text).requires_grad_(False)
        self.student = _network(spaces, text)
        self.optimizer = Adam(self.student.parameters())
        self.register_buffer("total", torch.zeros((), dtype=torch.float64))
        self.register_buffer("count", torch.zeros((), dtype=torch.float64))

    def forward(self, observation: Observation) -> dict[str, Tensor]:
        """Practise on these rows, and give their errors over the root of the mean square so far."""
        error = (self.student(observation) - self.random(observation)).square().mean(1)
        self.optimizer.step(error.mean(), _RATE)
        error = error.detach()
        self.total += error.square().mean()
        self.count += 1
        usual = (self.total / self.count).sqrt().float() + 1e-12
        return {"novelty_loss": error.mean(), "novelty": error / usual}


def _network(spaces: Spaces, text: TextSettings) -> nn.Module:
    encoder = Encoder(spaces, text)
    network = nn.Sequential(encoder, MLP(feature_width(encoder, spaces), _HIDDEN, "relu", _OUTPUTS))
    initialize_orthogonally(network, gain=2**0.5)
    return network
