import numpy as np
import pytest

from rlexp.core.streams import EpisodeSeeds, Purpose
from rlexp.environments.puzzles import BitFlip, DeepChain
from rlexp.memories.hindsight import ACHIEVED, DESIRED


def started(kind, **settings):
    environment = kind(kind.Settings(**settings))
    environment.reset(EpisodeSeeds(0, Purpose.TRAINING))
    return environment


def play(environment, actions):
    """The transitions of one copy, and the episode that the last one ends."""
    steps = [environment.step(np.array([[action]])) for action in actions]
    assert [len(ended) for _, ended in steps] == [0] * (len(steps) - 1) + [1]
    return [transition for transition, _ in steps], steps[-1][1][0]


def test_flipping_the_wrong_bits_reaches_the_goal():
    environment = started(BitFlip, bits=12)
    bits, goal = (environment.observation[key][0].copy() for key in (ACHIEVED, DESIRED))
    wrong = np.flatnonzero(bits != goal)
    steps, episode = play(environment, wrong)
    for step, flipped in zip(steps, wrong, strict=True):
        assert (step.observation[ACHIEVED] == bits).all()
        bits[flipped] = 1 - bits[flipped]
        after = {key: values[0].tolist() for key, values in step.next_observation.items()}
        assert after[ACHIEVED] == after["observation.observation"] == bits.tolist()
        assert after[DESIRED] == goal.tolist()
    assert [step.reward[0] for step in steps] == [-1] * (len(wrong) - 1) + [0]
    assert (episode.measures["success"], episode.truncated) == (1, False)


def test_bit_flip_is_truncated_after_as_many_steps_as_bits():
    _, episode = play(started(BitFlip), [0] * 20)
    assert episode.measures == {"return": -20, "length": 20, "success": 0}
    assert episode.truncated


def test_every_pair_of_bits_and_another_goal_is_dealt():
    seen = started(BitFlip, bits=2, num_envs=200).observation
    pairs = zip(seen[ACHIEVED] @ [1, 2], seen[DESIRED] @ [1, 2], strict=True)
    assert set(pairs) == {(a, b) for a in range(4) for b in range(4) if a != b}


def test_bit_flip_judges_other_goals():
    rewards, reached = started(BitFlip, bits=2).judge(np.array([[0, 1], [0, 1]]), np.eye(2))
    assert (rewards.tolist(), reached.tolist()) == ([-1, 0], [False, True])


@pytest.mark.parametrize("length", [3, 10, 30])
def test_the_far_end_of_the_chain_pays_10(length):
    chain = started(DeepChain, length=length)
    places = [*range(1, length), *[length - 1] * 9]
    steps, episode = play(chain, chain.onward[places])
    assert [step.observation["observation"].item() for step in steps] == places
    assert episode.measures == {"return": 10, "length": length + 8, "success": 1}
    assert episode.truncated


def test_the_near_end_of_the_chain_pays_a_thousandth_a_step():
    chain = started(DeepChain, length=10)
    _, episode = play(chain, 1 - chain.onward[[1] + [0] * 17])
    assert episode.measures == pytest.approx({"return": 0.017, "length": 18, "success": 0})


def test_no_one_action_leads_along_the_chain():
    assert 10 <= started(DeepChain).onward.sum() <= 20
