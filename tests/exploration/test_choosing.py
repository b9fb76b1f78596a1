import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete
from scipy import stats

from rlexp import RlexpError
from rlexp.core.context import Context
from rlexp.core.spaces import Spaces
from rlexp.core.steps import Transition
from rlexp.exploration.action_noise import AdditiveNoise, OrnsteinUhlenbeck, TruncatedNoise
from rlexp.exploration.ensembles import Bootstrapped, UpperConfidence
from rlexp.exploration.epsilon_greedy import EpsilonGreedy
from rlexp.exploration.greedy import Greedy
from rlexp.exploration.stochastic import Boltzmann, Stochastic
from rlexp.learning.step import as_tensors
from rlexp.networks.distributions import ActionValues, Choices, Estimates, Gaussian, Point

COPIES = 20_000
ODDS = torch.tensor([1.0, 2, 3, 4])
FOUR, LINE = Discrete(4), Box(-1, 1)
WITHOUT_THE_BEST = [True, False, True, False]


def explorer(kind, space=FOUR, **settings):
    context = Context(Spaces(Discrete(1), space), COPIES, seed=0)
    exploration = kind(kind.Settings(**settings), context)
    exploration.prepare(ensemble())
    return exploration


def ensemble(legal=None):
    """The members prefer actions 0, 1 and 1. The means are 2, 3, 2.5 and 0, and the deviations
    are √8, √2, 0 and 0.
    """
    scores = torch.tensor([[6, 1, 2.5, 0], [0, 4, 2.5, 0], [0, 4, 2.5, 0]])
    scores, legal = scores[:, None, None].expand(3, COPIES, 1, 4), legal and torch.tensor(legal)
    return ActionValues(scores.mean(0), legal, members=Estimates(scores, legal, outputs=scores))


def ending(terminated, truncated):
    """A step that ends the episodes of the copies whose numbers leave these remainders by 3."""
    remainders = np.arange(COPIES) % 3
    return Transition({}, None, None, remainders == terminated, remainders == truncated, {})


def choose(exploration, distribution, progress=0):
    return exploration.choose(distribution, as_tensors(exploration.noise(progress), "cpu"))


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


@pytest.mark.parametrize("kind", [EpsilonGreedy, Boltzmann])
def test_choosing_by_scores_refuses_continuous_actions(kind):
    with pytest.raises(RlexpError, match="needs discrete actions"):
        explorer(kind, LINE)


@pytest.mark.parametrize("kind", [AdditiveNoise, TruncatedNoise, OrnsteinUhlenbeck])
def test_noise_refuses_discrete_actions(kind):
    with pytest.raises(RlexpError, match="needs continuous actions"):
        explorer(kind)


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


def test_boltzmann_cools_from_the_softmax_to_greed():
    exploration = explorer(Boltzmann, temperature={"start": 1, "end": 0})
    assert shares(exploration) == about([0.1, 0.2, 0.3, 0.4])
    assert shares(exploration, WITHOUT_THE_BEST, progress=0.5) == about([0.1, 0, 0.9, 0])
    assert shares(exploration, progress=1).tolist() == [0, 0, 0, 1]


def test_bootstrapped_follows_one_member_until_the_episode_ends():
    exploration = explorer(Bootstrapped)
    first = choose(exploration, ensemble()).ravel().numpy()
    assert np.bincount(first) / COPIES == about([1 / 3, 2 / 3])
    masked = choose(exploration, ensemble(WITHOUT_THE_BEST)).ravel().numpy()
    assert (masked == 2 * first).all()

    exploration.observe(ending(terminated=1, truncated=2))
    changed = choose(exploration, ensemble()).ravel().numpy() != first
    assert [changed[i::3].mean() for i in range(3)] == about([0, 4 / 9, 4 / 9])


@pytest.mark.parametrize(
    ("progress", "legal", "best"),
    [(0.7, None, 1), (0.72, None, 0), (0.17, WITHOUT_THE_BEST, 2), (0.18, WITHOUT_THE_BEST, 0)],
)
def test_an_upper_bound_adds_the_members_deviation(progress, legal, best):
    exploration = explorer(UpperConfidence, optimism={"start": 0, "end": 1})
    assert choose(exploration, ensemble(legal), progress).unique().tolist() == [best]


@pytest.mark.parametrize("kind", [Bootstrapped, UpperConfidence])
def test_an_ensemble_can_take_random_legal_actions_too(kind):
    chosen = choose(explorer(kind, epsilon=1), ensemble(WITHOUT_THE_BEST))
    assert np.bincount(chosen.ravel(), minlength=4) / COPIES == about([0.5, 0, 0.5, 0])


def around(exploration, best, progress=0):
    return choose(exploration, Point(torch.full((COPIES, 1), best)), progress).ravel().numpy()


def test_additive_noise_piles_up_on_the_bound():
    actions = around(explorer(AdditiveNoise, LINE, deviation={"start": 0.8, "end": 0}), 0.6, 0.5)
    assert (actions == 1).mean() == about(stats.norm.sf(1))
    assert np.quantile(actions, stats.norm.cdf([-1, 0])) == pytest.approx([0.2, 0.6], abs=0.02)


@pytest.mark.parametrize(("best", "deviation"), [(0.6, 0.4), (-1.0, 0.1), (0.0, 5)])
def test_truncated_noise_is_a_truncated_gaussian(best, deviation):
    actions = around(explorer(TruncatedNoise, LINE, deviation=deviation), best)
    expected = stats.truncnorm((-1 - best) / deviation, (1 - best) / deviation, best, deviation)
    assert stats.kstest(actions, expected.cdf).statistic < 0.015


@pytest.mark.parametrize("kind", [AdditiveNoise, TruncatedNoise, OrnsteinUhlenbeck])
@pytest.mark.parametrize("best", [0.3, 1.0])
def test_without_a_deviation_noise_leaves_the_best_action(kind, best):
    np.testing.assert_allclose(around(explorer(kind, LINE, deviation=0), best), best, atol=1e-6)


def test_drifting_noise_fades_by_its_pull_and_starts_afresh_with_each_episode():
    exploration = explorer(OrnsteinUhlenbeck, LINE, deviation=0.1, pull=0.2)
    *_, before, latest = (around(exploration, 0.0) for _ in range(20))
    settled = 0.1 / (1 - 0.8**2) ** 0.5
    assert (latest.std(), np.corrcoef(before, latest)[0, 1]) == pytest.approx((settled, 0.8), 0.02)

    exploration.observe(ending(terminated=1, truncated=2))
    following = around(exploration, 0.0)
    assert [following[i::3].std() for i in range(3)] == about([settled, 0.1, 0.1])
