from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from gymnasium.spaces import Box, MultiBinary, MultiDiscrete
from hypothesis import given, settings
from hypothesis import strategies as st

from rlexp import RlexpError
from rlexp.core.context import Context
from rlexp.core.spaces import Spaces
from rlexp.core.steps import Transition
from rlexp.core.trees import leaves
from rlexp.memories.replay import ReplayMemory
from rlexp.memories.samplers import Priorities
from tests.support.memories import HISTORIES, NUMBER, Played, unfiltered
from tests.support.runs import plain

OPTIONS = st.fixed_dictionaries(
    {
        "draw": st.sampled_from(["uniform", "prioritized", "balanced"]),
        "whole_episodes": st.booleans(),
        "hindsight": st.sampled_from([None, None, "future", "final", "episode"]),
    }
)


def shares(memory, draws=20_000):
    return np.bincount(memory.draw(draws), minlength=len(memory)) / draws


def assert_drawn_with(memory, chances, draws=20_000):
    """Within five standard errors, and so never where the chance is 0."""
    wanted = np.array([chances.get(row, 0) for row in range(len(memory))], float)
    wanted /= wanted.sum()
    error = np.sqrt(wanted * (1 - wanted) / draws)
    assert (abs(shares(memory, draws) - wanted) <= 5 * error).all()


def giving(values):
    return SimpleNamespace(random=lambda _: np.asarray(values, float))


@given(st.sampled_from([2, 7, 8, 9, 63, 64, 65, 512, 513]), st.integers(0, 999))
def test_the_tree_finds_the_rows_that_a_running_sum_does(capacity, seed):
    rng, tree, listed = np.random.default_rng(seed), Priorities(capacity), np.zeros(capacity)
    for _ in range(4):
        rows = np.append(rng.integers(capacity, size=20), capacity - 1)  # some come twice
        values = np.append(rng.integers(4, size=20), 1.0)
        tree.set(rows, values)
        for row, value in zip(rows, values, strict=True):
            listed[row] = value
        points = np.arange(0.5, listed.sum())
        found = tree.draw(giving(points / listed.sum()), len(points))
        assert found.tolist() == np.searchsorted(listed.cumsum(), points).tolist()


def test_a_fifth_full_and_after_many_updates_no_empty_row_is_drawn():
    memory = Played(1000, 4, draw="prioritized", priority_exponent=1).add_episode(50).memory
    rng = np.random.default_rng(0)
    for _ in range(2000):
        rows = memory.draw(32)
        weights = memory.weights(rows, rng.random())
        assert rows.max() < 200
        assert 0 < weights.min() <= weights.max() == 1
        memory.prioritize(rows, (10 ** rng.uniform(-12, 12, 32)).astype(np.float32))
        assert memory.sampler.draw(giving([0, np.nextafter(1, 0)]), 2).max() < 200

    memory.prioritize(np.arange(200), np.repeat([1.0, -3.0], 100))
    assert shares(memory)[:100].sum() == pytest.approx(1 / 4, abs=0.01)


def test_chances_and_weights_follow_the_exponents():
    memory = Played(9, draw="prioritized", priority_exponent=0.5).add_episode(3).memory
    memory.prioritize(np.arange(3), np.array([1, -4, 16]))
    assert_drawn_with(memory, {0: 1, 1: 2, 2: 4})
    batches = np.array([[0, 2], [2, 1]])
    assert memory.weights(batches, 1) == pytest.approx(np.array([[1, 1 / 4], [1 / 2, 1]]), 1e-5)
    assert memory.weights(batches, 0)[0] == pytest.approx([1, 4**-0.4], 1e-5)


def test_a_row_without_error_can_still_be_drawn():
    memory = Played(9, draw="prioritized").add_episode(2).memory
    memory.prioritize(np.arange(2), np.zeros(2))
    assert_drawn_with(memory, {0: 1, 1: 1})


@given(HISTORIES, st.booleans(), st.integers(0, 99))
def test_priorities_equal_those_of_a_plain_list(history, whole, seed):
    rng, priorities, highest = np.random.default_rng(seed), {}, 1
    for played in history.play(draw="prioritized", priority_exponent=1, whole_episodes=whole):
        memory = played.memory
        steps = {row: s for row, s in played.kept.items() if s.episode.ended or not whole}
        wanted = {row: priorities.setdefault(s.number, highest) for row, s in steps.items()}
        found = memory.sampler.of(np.arange(played.capacity))
        assert found == pytest.approx([wanted.get(row, 0) for row in range(len(found))], 1e-5)
        if steps:
            row, error = memory.draw(1), rng.uniform(0.5, 3, 1)
            memory.prioritize(row, error)
            priorities[steps[row[0]].number], highest = error[0], max(highest, error[0])


@given(HISTORIES, st.sampled_from(["action", "reward"]), st.booleans())
def test_each_class_is_drawn_as_often_and_each_of_its_rows_too(history, by, whole):
    *_, played = history.play(draw="balanced", balance_by=by, whole_episodes=whole)
    labels = {
        row: step.action if by == "action" else np.sign(step.reward)
        for row, step in played.kept.items()
        if step.episode.ended or not whole
    }
    sizes = Counter(labels.values())
    assert played.memory.ready == bool(labels)
    if labels:
        assert_drawn_with(played.memory, {row: 1 / sizes[c] for row, c in labels.items()}, 4000)


def test_a_rare_reward_fills_half_of_a_batch():
    played = Played(200, draw="balanced", balance_by="reward")
    for reward in [0] * 99 + [0.01]:
        played.add("go", reward=reward)
    assert_drawn_with(played.memory, dict.fromkeys(range(99), 1) | {99: 99})


def balanced(actions, copies=1):
    context = Context(Spaces(NUMBER, actions), copies, seed=0)
    return ReplayMemory(ReplayMemory.Settings(capacity=9, draw="balanced"), context)


def test_the_parts_of_an_action_make_one_class():
    memory, never = balanced(MultiDiscrete([2, 3]), 4), np.zeros(4, bool)
    seen, actions = {"observation": np.zeros((4, 1))}, np.array([[0, 1], [1, 0], [0, 1], [0, 2]])
    memory.add(Transition(seen, actions, np.zeros(4), never, never, seen))
    assert_drawn_with(memory, {0: 1, 1: 2, 2: 1, 3: 2})


@pytest.mark.parametrize("actions", [Box(-1, 1, (2,)), MultiBinary(70)])
def test_actions_that_make_no_classes_are_refused(actions):
    with pytest.raises(RlexpError, match=r"up to 100,000 discrete actions.*balance_by=reward"):
        balanced(actions)


def test_whole_episodes_are_drawn_by_their_rows_and_once_they_have_ended():
    played = Played(20, whole_episodes=True).add_episode(1).add_episode(4).add_episode(3, "go")
    assert_drawn_with(played.memory, dict.fromkeys(range(5), 1))
    played.cut()
    assert_drawn_with(played.memory, dict.fromkeys(range(8), 1))


def test_a_memory_that_fills_before_any_episode_ends_says_so_once(caplog):
    assert not Played(5, 2, whole_episodes=True).add_episode(9, "go").memory.ready
    [message] = caplog.messages
    assert "until an episode ends" in message


@settings(max_examples=80)
@given(HISTORIES, OPTIONS)
def test_any_options_draw_just_the_rows_they_should_and_survive_a_checkpoint(history, options):
    whole = options["whole_episodes"] or options["hindsight"]
    for pair in zip(history.play(**options), history.play(False, **options), strict=True):
        wanted = {row for row, s in pair[0].kept.items() if s.episode.ended or not whole}
        memories, batches = [played.memory for played in pair], []
        for memory in memories:
            assert memory.ready == bool(wanted)
            if wanted:
                rows = memory.draw(2, 300)
                assert set(rows.ravel()) == wanted
                if memory.prioritized:
                    memory.prioritize(rows[0, :3], np.array([0.8, 1, 1.5]))
                batch = memory.gather(rows[:, :5], 0.5, 2, unfiltered)
                batches.append(plain(leaves((batch, memory.weights(rows, 0.5)))))
        assert batches[:1] == batches[1:]
    assert plain(memories[0].state_dict()) == plain(memories[1].state_dict())
