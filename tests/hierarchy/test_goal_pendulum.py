from math import pi

import numpy as np
import pytest

from rlexp.core.steps import ACHIEVED, DESIRED
from rlexp.core.streams import EpisodeSeeds, Purpose
from rlexp.environments.classic_control import GoalPendulum, Pendulum


def make(kind, copies):
    task = kind(kind.Settings(num_envs=copies))
    task.reset(EpisodeSeeds(0, Purpose.TRAINING))
    return task


def test_it_starts_hanging_moves_as_the_pendulum_and_pays_until_the_time_limit():
    task, plain = make(GoalPendulum, 4), make(Pendulum, 4)
    angle, speed = abs(task.observation[ACHIEVED].T)
    assert (angle >= pi - 0.1).all() and (speed <= 0.1).all() and len(set(angle)) == 4
    plain.state[:] = task.state
    for _ in range(200):
        (ours, episodes), (theirs, _) = (e.step(np.ones((4, 1), np.float32)) for e in (task, plain))
        seen = ours.next_observation
        assert (seen["observation.observation"] == theirs.next_observation["observation"]).all()
        assert (abs(seen[ACHIEVED]) <= [pi, 8]).all() and not seen[DESIRED].any()
    assert [e.measures for e in episodes] == [{"success": 0, "return": -200, "length": 200}] * 4


@pytest.mark.parametrize(
    ("achieved", "desired", "reached"),
    [
        ([0.16, -0.59], [0, 0], True),
        ([-0.18, 0], [0, 0], False),
        ([0, 0.61], [0, 0], False),
        ([3.1, 2], [-3.1, 2], True),
    ],
)
def test_a_goal_is_reached_within_an_angle_and_a_speed(achieved, desired, reached):
    reward, ended = make(GoalPendulum, 1).judge(np.array([achieved]), np.array([desired]))
    assert (reward[0], ended[0]) == (reached - 1, reached)


def test_being_upright_after_whole_turns_ends_the_episode_as_a_success():
    task = make(GoalPendulum, 1)
    task.state[:] = 4 * pi + 0.05, 0
    _, [episode] = task.step(np.zeros((1, 1), np.float32))
    assert episode.measures == {"success": 1, "return": 0, "length": 1} and not episode.truncated
