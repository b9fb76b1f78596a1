from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rlexp.core.spaces import Leaf, Spaces
from rlexp.core.state import State
from rlexp.core.steps import Observation
from rlexp.signals.running import RunningStats

_LIMIT = 10.0


class Standardizer(nn.Module):
    """Statistics gather all the time, but take effect only at `refresh`."""

    mean: Tensor
    scale: Tensor

    def __init__(self, leaf: Leaf) -> None:
        super().__init__()
        self.stats = RunningStats(leaf.shape)
        self.register_buffer("mean", torch.zeros(leaf.shape))
        self.register_buffer("scale", torch.ones(leaf.shape))

    def forward(self, values: Tensor) -> Tensor:
        return ((values - self.mean) / self.scale).clamp(-_LIMIT, _LIMIT)

    def refresh(self) -> None:
        self.mean.copy_(torch.from_numpy(self.stats.mean))
        self.scale.copy_(torch.from_numpy(self.stats.scale))

    def get_extra_state(self) -> State:
        return self.stats.state_dict()

    def set_extra_state(self, state: Any) -> None:
        self.stats.load_state_dict(state)


class Normalizer(nn.Module):
    """Standardises an observation, leaving images of bytes, categories and text as they are."""

    def __init__(self, spaces: Spaces, enabled: bool) -> None:
        super().__init__()
        self.by_key = {
            key: Standardizer(leaf)
            for key, leaf in spaces.leaves.items()
            if enabled
            and not (leaf.sizes or leaf.is_text or (leaf.is_image and leaf.dtype is np.uint8))
        }
        self.standardizers = nn.ModuleList(self.by_key.values())

    def forward(self, observation: Observation) -> Observation:
        return observation | {key: part(observation[key]) for key, part in self.by_key.items()}

    def observe(self, observation: Observation) -> None:
        for key, part in self.by_key.items():
            part.stats.add(observation[key])

    def refresh(self) -> None:
        for part in self.by_key.values():
            part.refresh()
