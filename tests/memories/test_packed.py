import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.utils.rnn import pack_sequence

from rlexp.core.steps import Transition
from rlexp.learning.returns import discounted_sums, generalized_advantages
from rlexp.memories.packed import PackedEpisodes

GO, TERMINATE, TRUNCATE, BOTH = range(4)


def packed(numbers, events):
    """Of [steps, copies]. A step acts by its number, sees 1 more, and then 1.5 more."""
    copies, numbers, events = len(numbers[0]), np.ravel(numbers), np.ravel(events)
    before, after = ({"observation": numbers + more} for more in (1.0, 1.5))
    ends = np.isin(events, [TERMINATE, BOTH]), np.isin(events, [TRUNCATE, BOTH])
    return PackedEpisodes(Transition(before, numbers, np.cos(numbers), *ends, after), copies)


@pytest.fixture
def example():
    """The second episode is truncated, and the last is unfinished."""
    actions = [0, 1, 2, 3, 10, 11, 12, 13, 14, 15, 20, 21, 22, 30]
    endings = {3: TERMINATE, 15: TRUNCATE, 22: BOTH}
    return packed([[action] for action in actions], [endings.get(a, GO) for a in actions])


def test_episodes_are_sorted_longest_first_and_laid_out_step_by_step(example):
    assert example.action.tolist() == [10, 0, 20, 30, 11, 1, 21, 12, 2, 22, 13, 3, 14, 15]
    assert example.batch_sizes.tolist() == [4, 3, 3, 2, 1, 1]
    assert (len(example), example.permutation.tolist()) == (4, [1, 0, 2, 3])


def test_the_extended_view_has_one_more_row_for_each_episode(example):
    extended = example.extended
    by_step = [
        [11, 1, 21, 31],
        [11.5, 1.5, 21.5, 31.5],
        [12.5, 2.5, 22.5],
        [13.5, 3.5, 0],
        [14.5, 0],
        [15.5],
        [16.5],
    ]
    assert extended.batch_sizes.tolist() == [len(step) for step in by_step]
    assert extended.observation["observation"].tolist() == np.concatenate(by_step).tolist()
    assert (len(extended.valid), np.flatnonzero(~extended.valid).tolist()) == (18, [13, 15])
    assert example.rollout.next_observation["observation"].all()


@pytest.mark.parametrize("name", ["observation", "action", "reward", "extended"])
def test_a_view_is_built_on_first_use_and_kept(example, name):
    assert name not in vars(example)
    assert getattr(example, name) is getattr(example, name)


@st.composite
def rollouts(draw):
    """Packed episodes, and the same as lists of numbers with whether they terminated."""
    steps, copies = draw(st.integers(1, 12)), draw(st.integers(1, 4))
    event = st.sampled_from([GO] * 5 + [TERMINATE, TRUNCATE, BOTH])
    events = draw(st.lists(event, min_size=steps * copies, max_size=steps * copies))
    numbers, episodes = np.arange(steps * copies).reshape(steps, copies), []
    for column in numbers.T.tolist():
        playing = []
        for number in column:
            playing.append(number)
            if events[number] != GO or number == column[-1]:
                episodes.append((playing, events[number] in (TERMINATE, BOTH)))
                playing = []
    return packed(numbers, events), episodes


@given(rollouts())
def test_the_layout_is_torchs(rollout):
    ours, episodes = rollout
    assert sorted(ours.permutation) == list(range(len(episodes)))
    ordered = [episodes[index] for index in ours.permutation]
    theirs = pack_sequence([torch.tensor(numbers) for numbers, _ in ordered])
    assert ours.action.tolist() == theirs.data.tolist()
    assert ours.batch_sizes.tolist() == theirs.batch_sizes.tolist()
    assert (ours.observation["observation"] == ours.action + 1).all()
    assert ours.unpack(ours.action).tolist() == sorted(ours.action)

    seen = [[numbers[0] + 1.0, *(n + 1.5 for n in numbers)] for numbers, _ in ordered]
    for sequence, (_, terminated) in zip(seen, ordered, strict=True):
        sequence[-1] *= not terminated
    theirs = pack_sequence([torch.tensor(sequence) for sequence in seen])
    assert ours.extended.observation["observation"].tolist() == theirs.data.tolist()
    assert ours.extended.batch_sizes.tolist() == theirs.batch_sizes.tolist()
    assert ours.extended.valid.tolist() == (theirs.data != 0).tolist()


@given(rollouts(), st.sampled_from([0, 0.5, 0.99, 1]), st.sampled_from([0, 0.9, 1]))
def test_returns_targets_and_advantages_equal_a_loop_over_each_episode(rollout, gamma, mix):
    def critic(seen):
        return np.where(seen == 0, np.nan, np.sin(seen))  # invalid rows must count for nothing

    ours, episodes = rollout
    wanted = np.zeros((len(ours.action), 3))
    for numbers, terminated in episodes:
        values = critic(np.array([numbers[0] + 1, *(n + 1.5 for n in numbers)]))
        values[-1] *= not terminated
        to_go = advantage = 0
        for t, number in reversed(list(enumerate(numbers))):
            to_go = np.cos(number) + gamma * to_go
            target = np.cos(number) + gamma * values[t + 1]
            advantage = target - values[t] + gamma * mix * advantage
            wanted[number] = to_go, target, advantage

    before, after = ours.around(critic(ours.extended.observation["observation"]))
    found = [
        discounted_sums(ours.reward, gamma, ours.batch_sizes),
        ours.reward + gamma * after,
        generalized_advantages(ours.reward, before, after, gamma, mix, ours.batch_sizes),
    ]
    assert ours.unpack(np.transpose(found)) == pytest.approx(wanted)
