import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from hypothesis import given
from hypothesis import strategies as st

from rlexp import RlexpError
from rlexp.core.spaces import Spaces
from tests.support.space_strategies import LARGEST, continuous_spaces, discrete_spaces, seeds


def actions_of(space):
    return Spaces(Discrete(1), space).actions


def members(actions, rows):
    return [actions.unpack(row) for row in actions.decode(np.array(rows, actions.dtype))]


@given(discrete_spaces, seeds)
def test_every_choice_decodes_to_a_member_of_the_space(space, seed):
    actions = actions_of(space)
    rows = [*actions.random(np.random.default_rng(seed), 4, None), *actions.blank(1)]
    assert all(member in space for member in members(actions, [*rows, actions.sizes - 1]))


@given(continuous_spaces, seeds, st.sampled_from([1, 1.0001, 1e6]))
def test_any_numbers_decode_to_a_member_of_the_space(space, seed, reach):
    actions = actions_of(space)
    ends = np.ones((2, actions.parts)) * [[-1], [1]]
    rows = np.concatenate([actions.random(np.random.default_rng(seed), 4, None), ends])
    assert all(member in space for member in members(actions, rows * reach))


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (0, 10, [0, 0, 5, 7.5, 10]),
        (-3, -1, [-3, -3, -2, -1.5, -1]),
        (4, 4, [4] * 5),
        (-np.inf, np.inf, [-7, -1, 0, 0.5, 1]),
        (-LARGEST, LARGEST, [-7, -1, 0, 0.5, 1]),
        (5, np.inf, [5, 5, 5, 5.5, 6]),
    ],
)
def test_only_bounded_numbers_are_rescaled(low, high, expected):
    decoded = actions_of(Box(low, high, (1,))).decode(np.float32([[-7], [-1], [0], [0.5], [1]]))
    assert decoded.ravel().tolist() == expected


def test_whole_numbers_are_rounded_and_their_neighbours_are_not():
    actions = actions_of(Tuple([Box(0, 10, (1,), np.int32), Box(0, 10, (1,))]))
    ((whole, fraction),) = members(actions, [[0.75, 0.75]])
    assert (whole.item(), fraction.item()) == (9, 8.75)


def test_parts_go_back_to_their_places_with_their_starts():
    pair = Tuple([MultiDiscrete([3, 4], start=[10, 20]), MultiBinary(2)])
    actions = actions_of(Dict([("turn", Discrete(3, start=-1)), ("pair", pair)]))
    (member,) = members(actions, [[0, 2, 3, 0, 1]])
    np.testing.assert_equal(member, {"turn": -1, "pair": ([12, 23], [0, 1])})


def test_random_choices_are_uniform_over_the_legal_ones():
    actions, rows = actions_of(MultiDiscrete([2, 4])), 6000
    mask = np.tile(actions.read_mask(([1, 1], [1, 0, 1, 1])), (rows, 1))
    drawn = actions.random(np.random.default_rng(0), rows, mask)
    shares = np.concatenate([np.bincount(part) for part in drawn.T]) / rows
    assert shares == pytest.approx([1 / 2, 1 / 2, 1 / 3, 0, 1 / 3, 1 / 3], rel=0.06)


def test_a_row_is_a_dead_end_if_any_part_has_no_legal_choice():
    mask = np.array([[1, 0, 0, 0, 1], [0, 0, 1, 1, 1], [1, 1, 0, 0, 0]], bool)
    assert actions_of(MultiDiscrete([2, 3])).dead_ends(mask).tolist() == [1, 2]


@pytest.mark.parametrize(
    ("space", "message"),
    [(Discrete(3), "has 2 entries.*needs 3"), (Box(0, 1, (2,)), "need discrete actions")],
)
def test_a_mask_that_does_not_fit_is_refused(space, message):
    with pytest.raises(RlexpError, match=message):
        actions_of(space).read_mask([1, 0])


def test_a_mix_of_choices_and_numbers_is_refused():
    with pytest.raises(RlexpError, match="mixes discrete and continuous"):
        actions_of(Tuple([Discrete(2), Box(0, 1)]))
