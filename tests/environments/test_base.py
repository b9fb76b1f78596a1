import copy

import numpy as np
import pytest

from rlexp import RlexpError
from rlexp.core.steps import MASK, Episode
from rlexp.core.streams import EpisodeSeeds, Purpose
from tests.support.runs import plain
from tests.support.toy_tasks import Countdown, Cue, Medley, Needle, Script, observed

SEEDS = EpisodeSeeds(0, Purpose.TRAINING)
THREE_STEPS = {"sights": [10, 11, 12, 13], "rewards": [1, 2, 4]}


def started(task, cap=None, **settings):
    environment = task(task.Settings(**settings))
    environment.reset(SEEDS, cap)
    return environment


def play(environment, steps):
    """The transitions, and the episodes in the order that they ended."""
    actions, rng, played = environment.spaces.actions, np.random.default_rng(0), []
    for _ in range(steps):
        mask = environment.observation.get(MASK)
        played.append(environment.step(actions.random(rng, environment.copies, mask)))
    return [step for step, _ in played], [episode for _, ended in played for episode in ended]


def tamper(environment, change):
    """Pass what `advance` gives through `change`."""
    advance = environment.advance
    environment.advance = lambda actions: change(*advance(actions))


def test_a_transition_holds_the_last_observation_and_the_next_one_the_first():
    transitions, _ = play(started(Script, **THREE_STEPS), 4)
    pairs = [(t.observation["observation"], t.next_observation["observation"]) for t in transitions]
    assert np.reshape(pairs, (4, 2)).tolist() == [[10, 11], [11, 12], [12, 13], [10, 11]]


@pytest.mark.parametrize(
    ("ending", "truncated"), [("terminated", False), ("truncated", True), ("both", False)]
)
def test_each_episode_is_scored_afresh(ending, truncated):
    _, episodes = play(started(Script, **THREE_STEPS, ending=ending, growth=10), 7)
    assert episodes == [
        Episode(0, {"return": 7, "length": 3}, truncated),
        Episode(1, {"return": 70, "length": 3}, truncated),
    ]


@pytest.mark.parametrize("copies", [1, 3, 8])
def test_an_episode_has_its_numbers_seed_whichever_copy_plays_it(copies):
    _, episodes = play(started(Countdown, num_envs=copies), 5 * 24 // copies)
    lengths = [np.random.default_rng(SEEDS[number]).integers(1, 6) for number in range(24)]
    assert sorted(episodes)[:24] == [
        Episode(number, {"return": length, "length": length, "cost": -length}, False)
        for number, length in enumerate(lengths)
    ]


@pytest.mark.parametrize(
    ("task", "max_steps", "cap", "length"),
    [(Needle, None, None, 5), (Needle, 8, None, 8), (Needle, None, 2, 5), (Script, None, 2, 2)],
)
def test_max_steps_comes_before_the_tasks_limit_and_that_before_a_cap(task, max_steps, cap, length):
    settings = THREE_STEPS if task is Script else {}
    transitions, episodes = play(started(task, cap, max_steps=max_steps, **settings), 2 * length)
    assert [(e.measures["length"], e.truncated) for e in episodes] == [(length, True)] * 2
    assert not any(transition.terminated.any() for transition in transitions)


def test_the_task_gets_actions_in_its_units_and_the_transition_keeps_the_agents():
    environment, received = started(Script, num_envs=2, continuous=True), []
    advance = environment.advance
    environment.advance = lambda actions: received.append(actions.tolist()) or advance(actions)
    transition, _ = environment.step(np.float32([[-0.5], [3]]))
    assert (received, transition.action.tolist()) == ([[[2.5], [10]]], [[-0.5], [3]])


def test_a_reset_plays_the_same_episodes_again():
    environment = started(Countdown, num_envs=3)
    first = play(environment, 7)
    environment.reset(SEEDS)
    assert plain(play(environment, 7)) == plain(first)


def test_a_restart_drops_the_episodes_in_progress_and_reuses_no_seed():
    environment = started(Script, num_envs=2, **THREE_STEPS)
    play(environment, 2)
    environment.restart()
    scores = {"return": 7, "length": 3}
    assert play(environment, 3)[1] == [Episode(2, scores, False), Episode(3, scores, False)]


@pytest.mark.parametrize("task", [Cue, Countdown, Medley])
def test_a_state_taken_within_episodes_goes_on_alike(task):
    original, restored = started(task, num_envs=3), started(task, num_envs=3)
    play(original, 9)
    restored.load_state_dict(copy.deepcopy(original.state_dict()))
    assert plain(play(restored, 10)) == plain(play(original, 10))


def test_flags_given_as_numbers_become_booleans():
    environment = started(Script, num_envs=2)
    tamper(environment, lambda seen, reward, *flags: (seen, reward, *np.array(flags, int)))
    (transition,), _ = play(environment, 1)
    assert transition.terminated.dtype == transition.truncated.dtype == bool


@pytest.mark.parametrize("value", [np.nan, -np.inf])
@pytest.mark.parametrize("field", ["reward", "observation"])
def test_a_value_that_is_not_finite_is_named_with_its_copy(field, value):
    def spoil(seen, reward, *flags):
        (seen | {"reward": reward})[field][2] = value
        return seen, reward, *flags

    environment = started(Countdown, num_envs=4)
    tamper(environment, spoil)
    with pytest.raises(RlexpError, match=f"copy 2 gave {value} in its {field}"):
        play(environment, 1)


def test_a_first_observation_is_checked_too():
    environment = started(Script, num_envs=2)
    environment.begin = lambda copies, seeds: observed([0, np.nan])
    with pytest.raises(RlexpError, match="copy 1 gave nan in its observation"):
        play(environment, 1)


def test_only_an_episodes_last_observation_may_have_no_legal_action():
    def block(seen, *rest):
        seen[MASK][1] = False
        return seen, *rest

    ending, going_on = (started(Needle, num_envs=2, max_steps=steps) for steps in (1, 2))
    tamper(ending, block)
    tamper(going_on, block)
    assert len(play(ending, 2)[1]) == 4
    with pytest.raises(RlexpError, match="copy 1 has no legal action"):
        play(going_on, 1)
