import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete, MultiBinary
from hypothesis import given
from hypothesis import strategies as st

from rlexp import RlexpError
from rlexp.core.context import Context
from rlexp.core.steps import Transition
from rlexp.memories.hindsight import ACHIEVED, DESIRED
from rlexp.memories.replay import ReplayMemory
from tests.support.memories import (
    HISTORIES,
    OWN_GOAL,
    SEEN,
    Played,
    goal_spaces,
    judge,
    unfiltered,
)


def rewards_only(achieved, desired):
    return judge(achieved, desired)[0], None


@given(
    HISTORIES,
    st.sampled_from(["future", "final", "episode"]),
    st.integers(1, 4),
    st.sampled_from([judge, rewards_only]),
)
def test_rows_are_what_their_new_goals_would_have_made_them(history, strategy, n_step, asked):
    for played in history.play(hindsight=strategy, judge=asked):
        if not played.memory.ready:
            continue
        rows, kept = played.memory.draw(2, 6), played.kept
        batch = played.memory.gather(rows, 0.5, n_step, lambda rewards: 10 * rewards)
        for at, row in np.ndenumerate(rows):
            before, ahead = played.around(kept[row])
            [goal] = batch.observation[DESIRED][at]
            sources = {"future": ahead, "final": ahead[-1:], "episode": before + ahead}[strategy]
            assert goal in [OWN_GOAL, *(step.number for step in sources)]

            total, discount = 0, 1
            for step in ahead[:n_step]:
                own = goal == OWN_GOAL
                total += discount * 10 * (step.reward if own else step.number - 2 * goal)
                ends = step.terminated if own or asked is rewards_only else step.number == goal
                discount *= 0 if ends else 0.5
                if ends:
                    break
            assert (batch.reward[at], batch.discount[at]) == (total, discount)
            seen = {key: values[at][0] for key, values in batch.next_observation.items()}
            assert seen == {ACHIEVED: step.number, DESIRED: goal, SEEN: step.number + 0.5}
            assert batch.observation[SEEN][at] == kept[row].number


@pytest.mark.parametrize("share", [0.25, 0.8, 1])
@pytest.mark.parametrize(
    ("strategy", "goals"),
    [("future", [7, 9, 11]), ("final", [11]), ("episode", [3, 5, 7, 9, 11])],
)
def test_goals_come_at_their_stated_rates(strategy, goals, share):
    played = Played(99, 2, hindsight=strategy, hindsight_share=share)
    memory = played.add_episode(1).add_episode(5).add_episode(2).memory
    drawn = memory.gather(np.full(20_000, 7), 1, 1, unfiltered).observation[DESIRED]
    rates = [(drawn == goal).mean() for goal in (OWN_GOAL, *goals)]
    assert rates == pytest.approx([1 - share] + [share / len(goals)] * len(goals), abs=0.012)
    assert sum(rates) == pytest.approx(1)
    assert (memory.rows.observation[DESIRED][: len(memory)] == OWN_GOAL).all()


def with_goals(achieved, desired, judge):
    settings = ReplayMemory.Settings(capacity=4, hindsight="final", hindsight_share=1)
    return ReplayMemory(settings, Context(goal_spaces(achieved, desired), 1, 0, judge))


@pytest.mark.parametrize(
    "space",
    [Discrete(900, start=-5), MultiBinary(40), Box(0, 255, (2, 6, 6), np.uint8), Box(0, 1, (2, 3))],
)
def test_goals_of_any_space_are_judged_as_the_environment_gave_them(space):
    asked = []

    def same(achieved, desired):
        asked[:] = achieved, desired
        reached = (achieved == desired).reshape(len(achieved), -1).all(1)
        return reached - 1.0, reached

    def observed(achieved):
        rows = memory.spaces.blank_observation(1)
        raw = {"achieved_goal": achieved, "desired_goal": own, "observation": [0]}
        memory.spaces.write_observation(rows, 0, raw)
        return rows

    memory = with_goals(space, space, same)
    space.seed(0)
    own, *states = (space.sample() for _ in range(8))
    for t in range(6):  # which wraps around, so that the rows hold steps 4, 5, 2 and 3
        outcome = np.zeros(1), np.array([False]), np.array([t == 5])
        action = np.zeros((1, 1), int)
        memory.add(Transition(observed(states[t]), action, *outcome, observed(states[t + 1])))

    batch = memory.gather(np.array([2, 3, 0, 1]), 0.5, 1, unfiltered)
    np.testing.assert_array_equal(asked[0], np.array(states[3:]), strict=True)
    np.testing.assert_array_equal(asked[1], np.array(states[-1:] * 4), strict=True)
    assert (batch.reward.tolist(), batch.discount.tolist()) == ([-1, -1, -1, 0], [0.5] * 3 + [0])
    for observation in batch.observation, batch.next_observation:
        assert (observation[DESIRED] == observed(states[-1])[ACHIEVED]).all()


@pytest.mark.parametrize(
    ("achieved", "desired"),
    [
        (Box(0, 1, (2,)), Box(0, 1, (3,))),
        (Box(0, 1, (1,)), Discrete(2)),
        (Discrete(3), Discrete(2)),
        (Discrete(2, start=1), Discrete(2)),
    ],
)
def test_goals_of_two_kinds_are_refused(achieved, desired):
    with pytest.raises(RlexpError, match="of one kind and shape"):
        with_goals(achieved, desired, judge)
