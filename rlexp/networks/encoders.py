"""From an observation to one vector of features, by a network that suits each of its leaves."""

import math

import numpy as np
import torch
from gymnasium.spaces import Box
from torch import Tensor, nn

from rlexp.core.errors import RlexpError
from rlexp.core.settings import Part
from rlexp.core.space_tree import assemble
from rlexp.core.spaces import Leaf, Spaces
from rlexp.core.steps import Observation
from rlexp.core.trees import map_leaves
from rlexp.networks.layers import join
from rlexp.networks.recurrent import Recall, Recurrent
from rlexp.networks.text import READERS, TextSettings

_SMALLEST_FOR_STRIDES = 36


class Flat(nn.Module):
    def __init__(self, leaf: Leaf) -> None:
        super().__init__()
        self.peak = _peak(leaf)

    def forward(self, values: Tensor) -> Tensor:
        flat = values.flatten(1)
        return flat if flat.is_floating_point() else flat / self.peak


class OneHot(nn.Module):
    def __init__(self, leaf: Leaf) -> None:
        super().__init__()
        self.sizes = leaf.sizes

    def forward(self, indices: Tensor) -> Tensor:
        return join(
            [
                (indices[:, part, None] == torch.arange(size, device=indices.device)).float()
                for part, size in enumerate(self.sizes)
            ]
        )


class Convolutions(nn.Module):
    """The network of the Atari DQN paper, or MinAtar's for images too small for its strides."""

    def __init__(self, leaf: Leaf) -> None:
        super().__init__()
        self.peak, self.channels_last = _peak(leaf), leaf.channels_last
        self.sides = leaf.shape[-3:-1] if leaf.channels_last else leaf.shape[-2:]
        large = min(self.sides) >= _SMALLEST_FOR_STRIDES
        channels, sides = math.prod(leaf.shape) // math.prod(self.sides), self.sides
        self.layers = nn.Sequential()
        for width, kernel, stride in (
            [(32, 8, 4), (64, 4, 2), (64, 3, 1)] if large else [(16, 3, 1)]
        ):
            self.layers.extend([nn.Conv2d(channels, width, kernel, stride), nn.ReLU()])
            channels, sides = width, tuple((side - kernel) // stride + 1 for side in sides)
        features = nn.Linear(channels * math.prod(sides), 512 if large else 128)
        self.layers.extend([nn.Flatten(), features, nn.ReLU()])

    def forward(self, images: Tensor) -> Tensor:
        if self.channels_last:
            images = images.movedim(-1, -3)
        images = images.reshape(images.shape[0], -1, *self.sides)
        # With few channels, a convolution is three times as fast in this layout.
        return self.layers(images.permute(0, 2, 3, 1).contiguous().permute(0, 3, 1, 2) / self.peak)


def _peak(leaf: Leaf) -> float:
    """What to divide pixels and other bytes by to bring them within 1."""
    if not isinstance(leaf.space, Box):
        return 1.0
    peak = float(np.max(leaf.space.high))
    return peak if 1 <= peak <= 255 else 1.0


class Encoder(nn.Module):
    """One network for each leaf, with the results joined."""

    def __init__(self, spaces: Spaces, text: TextSettings) -> None:
        super().__init__()
        self.keys = list(spaces.leaves)
        self.branches = nn.ModuleList(
            READERS[text.text_encoder](text)
            if leaf.is_text
            else (OneHot if leaf.sizes else Convolutions if leaf.is_image else Flat)(leaf)
            for leaf in spaces.leaves.values()
        )

    def forward(self, observation: Observation) -> Tensor:
        pairs = zip(self.keys, self.branches, strict=True)
        return join([branch(observation[key]) for key, branch in pairs])


class UserEncoder(nn.Module):
    """A user's network, which sees tensors nested like the observation space."""

    def __init__(self, spaces: Spaces, network: Part) -> None:
        super().__init__()
        self.spaces = spaces
        self.network = network.build(observation_space=spaces.observation_space)
        if not isinstance(self.network, nn.Module):
            raise RlexpError(f"agent.network: {network.name} is not a torch.nn.Module.")

    def forward(self, observation: Observation) -> Tensor:
        values = (observation[key] for key in self.spaces.leaves)
        return self.network(assemble(self.spaces.observation_space, values))


def build_encoder(spaces: Spaces, own: Part | None, text: TextSettings) -> nn.Module:
    if own is None:
        return Encoder(spaces, text)
    remembers = isinstance(own.target, type) and issubclass(own.target, Recurrent)
    return own.build(spaces=spaces) if remembers else UserEncoder(spaces, own)


@torch.no_grad()
def feature_width(encoder: nn.Module, spaces: Spaces) -> int:
    blank = spaces.blank_observation(2) | Recall.blank(encoder, 2)
    features = encoder.eval()(map_leaves(torch.from_numpy, blank))
    if not isinstance(features, Tensor) or features.shape[:-1] != (2,):
        raise RlexpError("agent.network should return one tensor shaped [rows, features].")
    return features.shape[1]
