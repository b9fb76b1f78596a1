import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete

from rlexp import RlexpError
from rlexp.core.context import Context
from rlexp.core.spaces import Spaces
from rlexp.core.trees import map_leaves
from rlexp.exploration.epsilon_greedy import EpsilonGreedy
from rlexp.exploration.greedy import Greedy
from rlexp.exploration.stochastic import Stochastic
from rlexp.networks.distributions import Choices, Gaussian

COPIES = 20_000
ODDS = torch.tensor([1.0, 2, 3, 4])
FOUR = Discrete(4)
WITHOUT_THE_BEST = [True, False, True, False]


def explorer(kind, space=FOUR, **settings):
    return kind(kind.Settings(**settings), Context(Spaces(Discrete(1), space), COPIES, seed=0))


def choose(exploration, distribution, progress=0):
    return exploration.choose(distribution, map_leaves(torch.tensor, exploration.noise(progress)))


def shares(exploration, legal=None, progress=0):
    choices = Choices(ODDS.log().expand(COPIES, 1, 4), legal and torch.tensor(legal))
    return np.bincount(choose(exploration, choices, progress).ravel(), minlength=4) / COPIES


def about(expected):
    """Relative, so that what should never be chosen is not chosen once."""
    return pytest.approx(expected, rel=0.08)


@pytest.mark.parametrize("epsilon", [0, 0.4, 1])
def test_epsilon_is_spread_evenly_over_the_legal_actions(epsilon):
    exploration = explorer(EpsilonGreedy, epsilon=epsilon)
    assert shares(exploration) == about([epsilon / 4] * 3 + [1 - 3 * epsilon / 4])
    assert shares(exploration, WITHOUT_THE_BEST) == about([epsilon / 2, 0, 1 - epsilon / 2, 0])


@pytest.mark.parametrize(("progress", "epsilon"), [(0, 1), (0.25, 0.6), (0.5, 0.2), (1, 0.2)])
def test_epsilon_follows_its_schedule(progress, epsilon):
    exploration = explorer(EpsilonGreedy, epsilon={"start": 1, "end": 0.2, "over": 0.5})
    assert shares(exploration, progress=progress)[:3].sum() == about(3 * epsilon / 4)


def test_epsilon_greedy_refuses_continuous_actions():
    with pytest.raises(RlexpError, match="needs discrete actions"):
        explorer(EpsilonGreedy, Box(-1, 1))


def test_greedy_takes_the_best_legal_action():
    assert shares(explorer(Greedy)).tolist() == [0, 0, 0, 1]
    assert shares(explorer(Greedy), WITHOUT_THE_BEST).tolist() == [0, 0, 1, 0]


def test_stochastic_choices_follow_the_policys_probabilities():
    assert shares(explorer(Stochastic)) == about([0.1, 0.2, 0.3, 0.4])
    assert shares(explorer(Stochastic), WITHOUT_THE_BEST) == about([0.25, 0, 0.75, 0])


def test_stochastic_numbers_follow_the_policys_gaussian():
    mean, std = torch.tensor([1.0, -2]), torch.tensor([0.5, 2])
    actions = choose(explorer(Stochastic, Box(-1, 1, (2,))), Gaussian(mean, std.log()))
    torch.testing.assert_close(actions.mean(0), mean, rtol=0, atol=0.05)
    torch.testing.assert_close(actions.T.cov(), std.square().diag(), rtol=0.04, atol=0.02)


@pytest.mark.parametrize("kind", [EpsilonGreedy, Stochastic])
def test_a_restored_exploration_draws_what_the_original_draws_next(kind):
    original, restored = explorer(kind), explorer(kind)
    first = shares(original).tolist()
    restored.load_state_dict(original.state_dict())
    assert shares(restored).tolist() == shares(original).tolist() != first
