from collections import Counter

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete, Text
from hypothesis import given
from hypothesis import strategies as st

from rlexp.core.context import Context
from rlexp.core.errors import RlexpError
from rlexp.core.history import History, HistorySettings
from rlexp.core.spaces import Spaces
from rlexp.core.steps import Transition
from rlexp.core.trees import concatenate, take
from rlexp.memories.replay import ReplayMemory
from rlexp.memories.windows import windows
from tests.support.memories import HISTORIES, OWN_GOAL, Played, reloaded, unfiltered
from tests.support.toy_runs import OFF_POLICY, build, run, shipped, weights
from tests.support.toy_tasks import Medley

LAYOUTS = st.fixed_dictionaries(
    {
        "frames": st.integers(2, 4),
        "spacing": st.sampled_from(["even", "doubling", "growing"]),
        "stride": st.integers(1, 2),
        "padding": st.sampled_from(["zeros", "first"]),
        "with_actions": st.just(True),
        "whole_episodes": st.booleans(),
    }
)
SEEN, GOAL, ACTIONS = (
    f"observation.{key}" for key in ("frames.observation", "frames.desired_goal", "actions")
)


@pytest.mark.parametrize(
    ("settings", "ages"),
    [
        ({"frames": 4}, [3, 2, 1, 0]),
        ({"frames": 3, "stride": 5}, [10, 5, 0]),
        ({"frames": 6, "spacing": "doubling"}, [16, 8, 4, 2, 1, 0]),
        ({"frames": 9, "spacing": "growing"}, [12, 9, 7, 5, 4, 3, 2, 1, 0]),
    ],
)
def test_the_ages_of_the_frames(settings, ages):
    assert HistorySettings(**settings).ages == ages


def naive_stack(played, step, layout, after):
    """From every step that was ever played: the frames, and the actions that led to them."""
    numbers = [number for number in step.episode.numbers if number <= step.number]
    frames = numbers + [step.number + 0.5] * after
    actions = [[0, 0, 0]] + [np.eye(3)[played.steps[number].action].tolist() for number in numbers]
    places = [len(frames) - 1 - age for age in played.settings.ages]
    padding = frames[0] if layout["padding"] == "first" else 0
    return (
        [frames[place] if place >= 0 else padding for place in places],
        [value for place in places for value in actions[max(place, 0)]],
    )


def is_complete(played, step, reach):
    needed = [number for number in step.episode.numbers if number <= step.number][-reach - 1 :]
    return needed[0] >= len(played.steps) - played.capacity


@given(HISTORIES, LAYOUTS)
def test_it_draws_every_complete_step_and_no_other_and_stacks_it_as_a_list_would(history, layout):
    layout_alone = {key: value for key, value in layout.items() if key != "whole_episodes"}
    reach = HistorySettings(**layout_alone).ages[0] + 1
    history.spare = history.copies * reach + history.spare % 4
    history.turns *= 2
    for played in history.play(**layout):
        memory = played.memory
        complete = {
            row: step
            for row, step in played.kept.items()
            if is_complete(played, step, reach)
            and (step.episode.ended or not layout["whole_episodes"])
        }
        assert memory.ready == bool(complete)
        if not complete:
            continue
        assert set(memory.draw(1500).tolist()) == set(complete)
        rows = np.array([list(complete)])
        assert set(windows(memory, rows, np.ones(rows.shape), 3)[0].ravel()) <= set(complete)
        batch = take(memory.gather(rows, 0.5, 1, unfiltered), 0)
        for after, seen in enumerate([batch.observation, batch.next_observation]):
            found = zip(seen[SEEN][..., 0].tolist(), seen[ACTIONS].tolist(), strict=True)
            assert [*found] == [naive_stack(played, s, layout, after) for s in complete.values()]


def test_hindsight_gives_every_real_frame_the_new_goal():
    options = {"hindsight": "final", "hindsight_share": 1, "frames": 3, "with_actions": True}
    played = Played(20, **options).add_episode(4)
    batch = played.memory.gather(np.array([1]), 1, 1, unfiltered)
    assert batch.observation[GOAL].ravel().tolist() == [0, 3, 3]
    assert batch.next_observation[GOAL].ravel().tolist() == [3, 3, 3]
    assert played.memory.observed(np.array([2]), False)[GOAL].ravel().tolist() == [OWN_GOAL] * 3


def shares(memory, count=40_000):
    counts = Counter(memory.draw(count).tolist())
    return [counts[row] / count for row in range(len(memory))]


def test_every_batch_has_its_share_of_positive_rewards_on_top_of_chance():
    played = Played(2000, positive_share=0.25)
    for number in range(2000):
        played.add("go", reward=int(number == 7) - int(number == 8))
    positives = (played.memory.draw(500, 64) == 7).sum(1)
    assert positives.min() == 16
    assert positives.mean() == pytest.approx(16 + 48 / 2000, abs=0.03)


def test_overwritten_rows_leave_the_positive_set_and_draws_are_then_uniform():
    played = Played(4, positive_share=0.5)
    for reward in 1, 0, 0, 0:
        played.add("go", reward=reward)
    played.reload()
    assert shares(played.memory) == pytest.approx([0.625, 0.125, 0.125, 0.125], abs=0.01)
    played.add("go", reward=-1)
    assert shares(played.memory) == pytest.approx([0.25] * 4, abs=0.01)


def test_draws_are_kept_at_their_stated_rates():
    played = Played(4, keep_nonterminal=0.5, keep_unrewarded=0.2)
    for event, reward in ("terminate", -1), ("truncate", 1), ("terminate", 0), ("go", 0):
        played.add(event, reward=reward)
    kept = np.array([1, 0.5, 0.2, 0.1])
    assert shares(played.memory) == pytest.approx(kept / kept.sum(), abs=0.01)


def test_sampling_ends_however_thin_the_draws():
    played = Played(4, keep_nonterminal=1e-12, keep_unrewarded=1e-12, positive_share=1)
    played.add("go", reward=0)
    assert played.memory.draw(8).tolist() == [0] * 8


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"frames": 4, "stride": 3}, "capacity must be 10 or more"),
        ({"positive_share": 0.1, "draw": "prioritized"}, "sets every step's chance itself"),
    ],
)
def test_what_cannot_work_is_refused(settings, message):
    with pytest.raises(RlexpError, match=message):
        Played(9, **settings)


@pytest.mark.parametrize("space", [Text(40), Box(0, 30_000, (40,))], ids=["text", "vector"])
def test_a_frame_is_stored_once_and_large_numbers_survive_a_checkpoint(space):
    def fresh():
        settings = ReplayMemory.Settings(capacity=50, frames=3)
        return ReplayMemory(settings, Context(Spaces(space, Discrete(2)), 1, 0))

    memory, no = fresh(), np.zeros(1, bool)
    for number in range(20_000, 20_010):
        before, after = ({"observation": np.full((1, 40), n)} for n in (number, number + 1))
        memory.add(Transition(before, np.zeros((1, 1), int), np.zeros(1), no, no, after))
    memory = reloaded(memory, fresh())
    assert len(memory.pools["observation"]) == 11
    stack = memory.observed(np.array([9]), after=True)["observation"]
    assert stack[0, :, 0].tolist() == [20_008, 20_009, 20_010]


@pytest.mark.parametrize("name", OFF_POLICY)
def test_every_off_policy_agent_acts_on_the_stacks_that_it_replays(name):
    padding = ["zeros", "first"][OFF_POLICY.index(name) % 2]
    memory = shipped("memory", "history", spacing="doubling", with_actions=True, padding=padding)
    graph = build(name, Medley, memory=memory, schedule={"heatup": 20, "train": 64})
    agent, seen = graph.agent, []
    act, before = agent.act_step, weights(agent)
    agent.act_step = lambda observation, noise: seen.append(observation) or act(observation, noise)
    run(graph)
    rows = np.arange(len(agent.memory))[-64:]
    np.testing.assert_equal(agent.memory.observed(rows, after=False), concatenate(seen))
    assert (weights(agent) != before).any()


@pytest.mark.parametrize(("shape", "image"), [((128,), False), ((10, 10), True), ((9, 9, 3), True)])
def test_a_stack_is_of_the_kind_of_its_frames(shape, image):
    spaces = Spaces(Box(0, 255, shape, np.uint8), Discrete(2))
    leaf = History(HistorySettings(frames=10), spaces).spaces.leaves["observation"]
    assert (leaf.is_image, leaf.channels_last) == (image, len(shape) == 3)


def test_a_recurrent_policy_can_have_a_history_too():
    agent = {"recurrent": "gru", "sequence_length": 4}
    graph = build("dqn", Medley, agent=agent, memory=shipped("memory", "history", capacity=60))
    assert np.isfinite(run(graph).values("learn/q_loss")).all()
    assert graph.clock.train.updates == 16
