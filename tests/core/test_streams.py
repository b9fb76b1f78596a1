import numpy as np
import pytest

from rlexp.core.streams import EpisodeSeeds, Purpose, random_stream
from rlexp.environments.classic_control import ClassicControl

TASKS = [task for task in ClassicControl.__subclasses__() if task.__module__.startswith("rlexp")]


def first_seeds(seed, purpose, count=1000):
    seeds = EpisodeSeeds(seed, purpose)
    return [seeds[episode] for episode in range(count)]


def test_a_stream_depends_on_its_seed_and_its_name_alone():
    keys = [(0, "agent"), (0, "memory"), (1, "agent"), (1, "memory")]
    draws = [random_stream(*key).integers(2**62, size=100).tolist() for key in keys * 2]
    assert draws[:4] == draws[4:]
    assert len(set(np.ravel(draws))) == 400


def test_neighbouring_runs_and_their_purposes_share_no_episode_seed():
    seeds = [first_seeds(seed, purpose) for seed in (0, 1) for purpose in Purpose]
    assert len(np.unique(seeds)) == np.size(seeds)


def test_no_run_is_tested_on_what_another_trained_on():
    # A purpose keeps to a remainder of its own, so this does not rest on luck.
    for purpose in Purpose:
        seeds = np.array([first_seeds(seed, purpose, 20) for seed in range(20)])
        assert set(seeds.ravel() % len(Purpose)) == {purpose}


def test_episode_seeds_suit_32_bit_generators_however_long_the_run():
    seeds = EpisodeSeeds(2**70, Purpose.EVALUATION)
    assert all(type(seeds[10**n]) is int and 0 <= seeds[10**n] < 2**31 for n in range(15))


def first_states(task, seed, purpose, copies=8, episodes=24):
    environment = task(task.Settings(num_envs=copies))
    environment.reset(EpisodeSeeds(seed, purpose))
    states = []
    while len(states) < episodes:
        states += map(tuple, environment.state)
        environment.restart()
    return states


@pytest.mark.parametrize("task", TASKS)
def test_built_in_copies_of_two_runs_never_start_alike(task):
    states = [first_states(task, seed, purpose) for seed in (0, 1) for purpose in Purpose]
    assert len({state for run in states for state in run}) == 2 * len(Purpose) * 24


@pytest.mark.parametrize("task", TASKS)
def test_a_built_in_episode_is_the_same_whichever_copy_plays_it(task):
    alone, three, eight = (first_states(task, 0, Purpose.TRAINING, copies) for copies in (1, 3, 8))
    assert alone == three == eight
