import torch
from torch import Tensor, nn

from rlexp.networks.layers import MLP
from rlexp.networks.policy import NetworkSettings


class ActionCritics(nn.Module):
    """Several estimates of Q(observation, action) over one encoder."""

    def __init__(
        self, encoder: nn.Module, inputs: int, settings: NetworkSettings, count: int = 2
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.members = nn.ModuleList(
            MLP(inputs, settings.hidden, settings.activation, outputs=1) for _ in range(count)
        )

    def forward(self, features: Tensor, action: Tensor, count: int | None = None) -> Tensor:
        """The values of all of them, or of the first `count`, shaped [count, rows]."""
        inputs = torch.cat([features, action], -1)
        return torch.stack([member(inputs).squeeze(-1) for member in list(self.members)[:count]])
