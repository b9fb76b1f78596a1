import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from torch import nn
from torch.testing import assert_close

from rlexp import RlexpError
from rlexp.core.settings import Part
from rlexp.core.spaces import Spaces
from rlexp.core.trees import map_leaves
from rlexp.networks.encoders import Encoder, UserEncoder, feature_width
from rlexp.networks.text import TextSettings


def pixels(*shape):
    return Box(0, 255, shape, np.uint8)


def encode(space, raw, kind=Encoder, *arguments):
    """The encoder for a space, and the features that it gives for one raw observation."""
    spaces = Spaces(space, Discrete(2))
    batch = spaces.blank_observation(1)
    spaces.write_observation(batch, 0, raw)
    torch.manual_seed(0)
    encoder = kind(spaces, *arguments or [TextSettings()])
    return encoder, encoder(map_leaves(torch.from_numpy, batch))[0]


def convolutions(encoder):
    return [layer for layer in encoder.modules() if isinstance(layer, nn.Conv2d)]


@pytest.mark.parametrize(
    ("shape", "channels_first", "layers"),
    [
        ((84, 84), lambda image: image[None], 3),
        ((84, 84, 3), lambda image: image.transpose(2, 0, 1), 3),
        ((3, 84, 84), lambda image: image, 3),
        ((4, 84, 84), lambda image: image, 3),
        ((2, 36, 36, 3), lambda stack: np.concatenate(stack.transpose(0, 3, 1, 2)), 3),
        ((50, 36, 3), lambda image: image.transpose(2, 0, 1), 3),
        ((3, 50, 35), lambda image: image, 1),
        ((7, 7, 3), lambda image: image.transpose(2, 0, 1), 1),
        ((10, 10, 10), lambda image: image.transpose(2, 0, 1), 1),
        ((7, 7, 20), lambda image: image.transpose(2, 0, 1), 1),
        ((16, 8, 8), lambda image: image, 1),
    ],
)
def test_an_image_reaches_its_convolutions_channels_first_and_scaled(shape, channels_first, layers):
    image = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    encoder, features = encode(pixels(*shape), image)
    assert len(convolutions(encoder)) == layers
    expected = torch.tensor(channels_first(image))[None] / 255
    assert_close(features, encoder.branches[0].layers(expected)[0])


@pytest.mark.parametrize(
    ("space", "lit"),
    [
        (Box(0, 1, (7, 7, 3)), 1),
        (Box(0, 255, (7, 7, 3)), 255),
        (Box(0, 1, (7, 7, 3), bool), True),
        (Box(0, 10, (7, 7, 3), np.uint8), 10),
        (Box(-np.inf, np.inf, (7, 7, 3)), 1),
        (MultiBinary((7, 7, 3)), 1),
    ],
)
def test_an_images_brightest_value_becomes_one(space, lit):
    encoder, features = encode(space, np.full(space.shape, lit))
    assert_close(features, encoder.branches[0].layers(torch.ones(1, 3, 7, 7))[0])


@pytest.mark.parametrize(
    ("space", "raw", "expected"),
    [
        (Box(-9, 9, (2,), np.float64), [-3, 7], [-3, 7]),
        (Box(-9, 9, ()), 4, [4]),
        (Box(0, 99, (6, 6)), np.arange(36).reshape(6, 6), range(36)),
        (pixels(3), [0, 51, 255], [0, 0.2, 1]),
        (pixels(4, 4, 3), np.full((4, 4, 3), 255), [1] * 48),
        (MultiBinary(3), [1, 0, 1], [1, 0, 1]),
        (Discrete(3, start=5), 6, [0, 1, 0]),
        (MultiDiscrete([2, 3]), [1, 0], [0, 1, 1, 0, 0]),
        (Tuple([Discrete(2), Dict(heat=Box(0, 9))]), (0, {"heat": [7]}), [1, 0, 7]),
    ],
)
def test_what_is_no_image_is_flattened_or_made_one_hot(space, raw, expected):
    assert_close(encode(space, raw)[1], torch.tensor(expected, dtype=torch.float32))


def test_each_key_has_a_network_of_its_own():
    space = Dict(left=pixels(6, 6), right=pixels(6, 6), speed=Box(0, 9))
    image = np.full((6, 6), 200)
    encoder, features = encode(space, {"left": image, "right": image, "speed": [7]})
    left, right, speed = features.split([128, 128, 1])
    assert len(convolutions(encoder)) == 2
    assert not torch.equal(left, right) and speed == 7


class Applies(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.forward = function


def test_a_users_network_sees_tensors_nested_like_the_space():
    space = Dict(pair=Tuple([Box(0, 9), Box(0, 9)]), scale=Box(0, 9))
    network = Part.of(Applies, function=lambda seen: seen["pair"][1] * seen["scale"])
    assert encode(space, {"pair": ([2], [3]), "scale": [5]}, UserEncoder, network)[1] == 15


@pytest.mark.parametrize("function", [torch.flatten, lambda x: x[:, None], lambda x: (x, x)])
def test_a_users_network_must_give_a_row_of_features_for_each_row(function):
    spaces = Spaces(Box(0, 1, (3,)), Discrete(2))
    with pytest.raises(RlexpError, match=r"\[rows, features\]"):
        feature_width(UserEncoder(spaces, Part.of(Applies, function=function)), spaces)
