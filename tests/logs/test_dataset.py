import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rlexp import RlexpError
from rlexp.core.context import Context
from rlexp.core.trees import leaves, take
from rlexp.logs.dataset import DatasetMemory
from rlexp.memories.replay import ReplayMemory
from tests.support.logs import Corridor, played
from tests.support.toy_tasks import Countdown, Medley


def filled(logs, seed=0, **settings):
    return DatasetMemory(DatasetMemory.Settings(**settings), Context(logs.spaces, 1, seed), logs)


@given(st.integers(2, 40), st.integers(1, 4), st.integers(0, 9))
def test_it_replays_what_a_memory_that_saw_each_step_does(steps, n_step, seed):
    memory = filled(played(Medley, steps, seed=seed), held_out=0)
    usual = ReplayMemory(ReplayMemory.Settings(capacity=50), Context(memory.spaces, 1, 0))
    for row in range(steps):
        usual.add(take(memory.training.steps, np.array([row])))
    rows = np.arange(steps)
    batches = (each.gather(rows, 0.9, n_step, lambda reward: reward) for each in (memory, usual))
    for found, expected in zip(*map(leaves, batches), strict=True):
        np.testing.assert_array_equal(found, expected)
    np.testing.assert_array_equal(memory.backwards(rows), usual.backwards(rows))


def test_recording_keeps_whole_episodes_and_cuts_the_last():
    logs = played(Countdown, 101)
    left = logs.steps.observation["observation"][:, 0]
    assert len(logs) == logs.lengths.sum() == 101
    np.testing.assert_array_equal(left[logs.starts[:-1]], logs.lengths[:-1])
    np.testing.assert_array_equal(logs.steps.next_observation["observation"][:, 0], left - 1)
    assert played(Countdown, 101).checksum() == logs.checksum()
    assert played(Countdown, 101, seed=1).checksum() != logs.checksum()


def test_the_three_parts_share_no_episode_and_follow_the_seed():
    logs = Corridor.logs(50, np.random.default_rng(0))
    logs.steps.reward[:] = np.arange(50).repeat(3)

    def parts(seed):
        memory = filled(logs, seed)
        return [part.steps.reward[::3].tolist() for part in (memory.training, *memory.held_out)]

    assert list(map(len, parts(0))) == [40, 5, 5]
    assert sorted(np.concatenate(parts(0))) == list(range(50))
    assert parts(0) == parts(0) != parts(1)


def test_balanced_draws_come_from_the_training_rows():
    memory = filled(Corridor.logs(200, np.random.default_rng(0)), draw="balanced")
    assert memory.rows.action[memory.draw(4000)].mean() == pytest.approx(0.5, abs=0.02)


def test_too_few_episodes_and_options_that_need_play_are_refused():
    logs = Corridor.logs(2, np.random.default_rng(0))
    with pytest.raises(RlexpError, match="holding out 2 of 2 episodes leaves none"):
        filled(logs)
    with pytest.raises(RlexpError, match="without hindsight or earlier frames"):
        filled(logs, frames=2)
