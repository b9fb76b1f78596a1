import copy

import numpy as np
import pytest

from rlexp.core.steps import Transition
from rlexp.filters.rewards import RewardFilter, RewardSettings

ONE = np.ones(1)


def reward_filter(copies=1, gamma=0.5, **settings):
    return RewardFilter(RewardSettings(**settings), copies, gamma)


def earn(filter, *rewards, terminated=False, truncated=False):
    flags = (np.broadcast_to(flag, len(rewards)) for flag in (terminated, truncated))
    filter.observe(Transition({}, None, np.array(rewards, float), *flags, {}))


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [-30, 1, 8]),
        ({"reward_scale": 0.5}, [-15, 0.5, 4]),
        ({"reward_clip": 5}, [-5, 1, 5]),
        ({"reward_scale": 0.5, "reward_clip": 5}, [-5, 0.5, 4]),
    ],
)
def test_rewards_are_scaled_and_then_clipped_in_a_new_array(settings, expected):
    filter, rewards = reward_filter(3, **settings), np.array([-30.0, 1, 8])
    earn(filter, *rewards)
    assert filter(rewards).tolist() == expected
    assert rewards.tolist() == [-30, 1, 8]


@pytest.mark.parametrize("ending", ["terminated", "truncated"])
def test_the_divisor_is_the_deviation_of_each_copys_discounted_return(ending):
    filter = reward_filter(2, normalize_rewards=True)
    earn(filter, 4, 8)
    earn(filter, 2, 2, **{ending: [True, False]})
    earn(filter, 1, 1)
    deviation = np.std([4, 8, 4, 6, 1, 4])
    assert filter(np.array([0, -3])) == pytest.approx([0, -3 / deviation])


def test_the_deviation_is_that_of_the_clipped_rewards():
    filter = reward_filter(2, normalize_rewards=True, reward_clip=2)
    earn(filter, -1000, 1000)
    assert filter(np.array([1, 1000])).tolist() == [0.5, 1]


def test_rewards_that_have_not_varied_are_not_blown_up():
    filter = reward_filter(normalize_rewards=True)
    assert filter(ONE) == 1
    for _ in range(50):
        earn(filter, 0.1, terminated=True)
    assert filter(ONE) == 1


@pytest.mark.parametrize(("horizon", "deviation"), [(None, np.sqrt(5000.5)), (10, 1)])
def test_a_horizon_forgets_earlier_rewards(horizon, deviation):
    filter = reward_filter(2, gamma=0, normalize_rewards=True, reward_horizon=horizon)
    for size in [100] * 100 + [1] * 100:
        earn(filter, -size, size)
    assert filter(ONE) == pytest.approx(1 / deviation, rel=0.01)


def test_a_restored_filter_goes_on_alike():
    original, restored = (reward_filter(2, normalize_rewards=True) for _ in range(2))
    earn(original, 3, 9)
    restored.load_state_dict(copy.deepcopy(original.state_dict()))
    for filter in original, restored:
        earn(filter, 1, -1)
    assert restored(ONE) == original(ONE) == pytest.approx(1 / np.std([3, 9, 2.5, 3.5]))
