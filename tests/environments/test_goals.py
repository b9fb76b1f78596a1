from contextlib import closing

import numpy as np
import pytest

from rlexp.core.errors import RlexpError
from tests.support import gym_envs as toys
from tests.support.gym_envs import started

ACHIEVED = np.array([[0.0, 0.0], [3.0, 4.0]])
DESIRED = np.zeros((2, 2))


@pytest.mark.parametrize("workers", [0, 1])
def test_goals_are_judged_also_by_a_method_that_takes_one_at_a_time(workers):
    with closing(started(toys.Reaching, workers=workers)) as environment:
        rewards, terminated = environment.judge(ACHIEVED, DESIRED)
    assert (rewards.tolist(), terminated.tolist()) == ([0, -5], [True, False])


def abstract(*_):
    raise NotImplementedError


@pytest.mark.parametrize("method", [None, abstract])
def test_an_environment_need_not_say_which_goals_end_an_episode(method, monkeypatch):
    monkeypatch.setattr(toys.Reaching, "compute_terminated", method)
    assert started(toys.Reaching).judge(ACHIEVED, DESIRED)[1] is None


@pytest.mark.parametrize(
    ("method", "message"),
    [
        (None, "Reaching needs a method compute_reward"),
        (lambda _, achieved, desired, info: achieved - desired, "should give one number"),
        (lambda _, achieved, desired, info: info["cost"], "empty info. KeyError: 'cost'"),
    ],
)
def test_an_environment_that_cannot_judge_is_refused(method, message, monkeypatch):
    monkeypatch.setattr(toys.Reaching, "compute_reward", method)
    with pytest.raises(RlexpError, match=message):
        started(toys.Reaching).judge(ACHIEVED, DESIRED)
