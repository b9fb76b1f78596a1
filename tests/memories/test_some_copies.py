"""Rows that come from only some of the copies at a time."""

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from hypothesis import given

from rlexp import RlexpError
from rlexp.core.context import Context
from rlexp.core.spaces import Spaces
from rlexp.core.steps import DESIRED, SETTLED, Transition
from rlexp.memories.replay import ReplayMemory
from tests.support.memories import SEEN, UNEVEN_HISTORIES, Played, unfiltered


@given(UNEVEN_HISTORIES)
def test_rows_link_and_are_drawn_as_a_plain_list_says(history):
    for played in history.play(whole_episodes=True):
        memory, rows = played.memory, np.array(list(played.kept), int)
        if not rows.size:
            continue
        around = [[played.rows(side) for side in played.around(s)] for s in played.kept.values()]
        ends = [(ahead[-1], len(ahead) - 1) for _, ahead in around]
        starts = [((before + ahead)[0], len(before)) for before, ahead in around]
        assert list(zip(*memory.forwards(rows), strict=True)) == ends
        assert list(zip(*memory.backwards(rows), strict=True)) == starts
        paths, real = memory.paths(rows, played.capacity)
        assert [p[r].tolist() for p, r in zip(paths, real, strict=True)] == [a for _, a in around]
        seen = memory.observed(rows, after=False)[SEEN][:, 0]
        assert seen.tolist() == [step.number for step in played.kept.values()]
        ended = [step.episode.ended for step in played.kept.values()]
        assert (memory.sampler.of(rows) > 0).tolist() == ended


def test_a_row_that_is_overwritten_while_its_copy_waits_gets_no_successor():
    played = Played(3, copies=2, uneven=True)
    for events in [("go", "wait"), *[("wait", "go")] * 3, ("go", "wait")]:
        played.add(*events)
    assert played.memory.forwards(np.array([2, 0, 1]))[1].tolist() == [1, 0, 0]


def test_images_come_back_exactly_and_each_copy_shares_its_own():
    spaces = Spaces(Box(0, 255, (5, 5), np.uint8), Discrete(2))
    memory = ReplayMemory(ReplayMemory.Settings(capacity=4), Context(spaces, 2, 0))
    shades, never = [0, 100], np.zeros(1, bool)
    for copy in 0, 1, 1, 0, 1, 0:
        frames = [{"observation": np.full((1, 5, 5), shades[copy] + i, np.uint8)} for i in (0, 1)]
        step = Transition(frames[0], np.zeros((1, 1), int), np.zeros(1), never, never, frames[1])
        memory.add(step, np.array([copy]))
        shades[copy] += 1
    after = memory.observed(np.arange(4), after=True)["observation"]
    assert after[:, 0, 0].tolist() == [103, 3, 102, 2]
    assert len(memory.pools["observation"]) == 6


def test_stacked_frames_are_refused():
    with pytest.raises(RlexpError, match="every copy's step at once"):
        Played(10, copies=2, uneven=True, frames=2).add("go", "wait")


def test_a_settled_row_keeps_its_outcome_and_gets_the_goals_of_the_row_before_it():
    played = Played(10, copies=2, uneven=True, hindsight="final", hindsight_share=1)
    played.add("go", "terminate", reward=-9)
    played.add("truncate", "wait")
    played.memory.reserve({SETTLED: np.zeros(1, bool)})
    played.memory.rows.extras[SETTLED][1] = True
    batch = played.memory.gather(np.arange(3), 0.5, 1, unfiltered)
    assert batch.observation[DESIRED][:, 0].tolist() == [2, 2, 2]
    assert (batch.reward.tolist(), batch.discount.tolist()) == ([-4, -9, -2], [0.5, 0, 0])
