import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete, Sequence, Tuple
from hypothesis import given

from rlexp import RlexpError
from rlexp.core.space_tree import describe, leaf_spaces, rebuild
from rlexp.core.spaces import Spaces
from rlexp.core.steps import MASK
from tests.support.space_strategies import any_spaces


@given(any_spaces)
def test_a_description_rebuilds_the_space_with_its_leaves_in_order(space):
    rebuilt = rebuild(describe(space))
    assert rebuilt == space
    assert list(leaf_spaces(rebuilt, "any")) == list(leaf_spaces(space, "any"))


def test_spaces_come_back_from_their_config():
    spaces = Spaces(Box(0, 255, (6, 6), np.uint8), Discrete(3, start=1, dtype=np.int8), masked=True)
    assert Spaces.from_config(spaces.to_config()) == spaces


def test_an_observation_is_written_to_its_row_alone():
    cards = Tuple([Discrete(3, start=-1), MultiDiscrete([[2, 3]], start=[[5, 0]])])
    spaces = Spaces(Dict(cards=cards, heat=Box(0, 9, (), np.float64)), Discrete(2), masked=True)
    batch = spaces.blank_observation(2)
    spaces.write_observation(batch, 1, {"cards": (1, [[6, 2]]), "heat": 2.5}, mask=[0, 1])
    assert {key: (values.dtype, values.tolist()) for key, values in batch.items()} == {
        "observation.cards.0": (np.int64, [[0], [2]]),
        "observation.cards.1": (np.int64, [[0, 0], [1, 2]]),
        "observation.heat": (np.float32, [[0], [2.5]]),
        MASK: (bool, [[True, True], [False, True]]),
    }


@pytest.mark.parametrize(
    ("space", "raw", "message"),
    [
        (Box(0, 1, (3,)), 0.5, r"shape \(\)"),
        (Box(0, 1, (2, 3)), np.zeros((3, 2)), r"shape \(3, 2\)"),
        (Discrete(3, start=1), 0, "holds 0"),
        (Discrete(3, start=1), 4, "holds 4"),
        (Dict(speed=Box(0, 1)), {"sped": [0]}, r"observation\.speed does not fit"),
    ],
)
def test_an_observation_outside_its_space_is_refused(space, raw, message):
    spaces = Spaces(space, Discrete(2))
    with pytest.raises(RlexpError, match=message):
        spaces.write_observation(spaces.blank_observation(1), 0, raw)


@pytest.mark.parametrize("space", [Sequence(Discrete(2)), Dict()])
def test_an_unsupported_space_is_refused_by_name(space):
    with pytest.raises(RlexpError, match=f"observation space holds a {type(space).__name__} "):
        Spaces(Tuple([Discrete(2), space]), Discrete(2)).blank_observation(1)
