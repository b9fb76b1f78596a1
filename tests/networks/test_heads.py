import math

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, MultiDiscrete
from torch.distributions import Categorical
from torch.testing import assert_close

from rlexp.core.actions import ContinuousActions, DiscreteActions
from rlexp.networks.heads import ChoiceHead, GaussianHead, SquashedGaussianHead

ROWS, WIDTH = 200, 4
PAIR = ContinuousActions(Box(-1, 1, (2,)))


@pytest.fixture
def hidden():
    torch.manual_seed(0)
    return 3 * torch.randn(ROWS, WIDTH)


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("sizes", [[3], [3, 3], [2, 5, 1, 3]])
def test_each_part_is_a_categorical_over_its_own_scores(hidden, sizes, masked):
    actions = DiscreteActions(MultiDiscrete(sizes))
    head, mask = ChoiceHead(WIDTH, actions), torch.rand(ROWS, sum(sizes)) < 0.5
    mask[:, actions.starts + actions.sizes - 1] = True
    logits = head.scores(hidden).masked_fill(~mask & masked, -torch.inf)
    parts = [Categorical(logits=part) for part in logits.split(sizes, 1)]

    choices = head(hidden, mask if masked else None)
    noise = torch.tensor(actions.noise(np.random.default_rng(0), ROWS))
    assert_close(choices.mode(), torch.stack([part.mode for part in parts], 1))
    assert_close(choices.entropy(), sum(part.entropy() for part in parts))
    for action in choices.sample(noise), choices.best(noise):
        expected = sum(part.log_prob(index) for part, index in zip(parts, action.T, strict=True))
        assert_close(choices.log_prob(action), expected)
        assert (action.amax(0) + 1).tolist() == sizes


def test_the_padding_of_a_short_part_sends_no_gradient_to_another_part(hidden):
    head = ChoiceHead(WIDTH, DiscreteActions(MultiDiscrete([3, 2])))
    with torch.no_grad():
        head.scores.bias.zero_()
    head(torch.zeros(1, WIDTH), None).log_prob(torch.tensor([[2, 0]])).backward()
    assert head.scores.bias.grad.tolist() == pytest.approx([-1 / 3, -1 / 3, 2 / 3, 0.5, -0.5])


def test_dueling_scores_are_a_value_plus_centred_advantages(hidden):
    head = ChoiceHead(WIDTH, DiscreteActions(MultiDiscrete([3])), dueling=True)
    scores = head(hidden, None).scores[:, 0]
    assert_close(scores.mean(1), head.value(hidden)[:, 0])
    assert_close(scores.diff(), head.scores(hidden).diff())


def test_a_gaussian_head_starts_with_the_given_deviation_for_every_row(hidden):
    gaussian = GaussianHead(WIDTH, PAIR, log_std_init=math.log(0.25))(hidden, None)
    assert_close(gaussian.sample(torch.ones(ROWS, 2)), gaussian.mode() + 0.25)


def test_a_squashed_head_stays_finite_on_huge_features(hidden):
    squashed = SquashedGaussianHead(WIDTH, PAIR)(hidden * 1e4, None)
    action, log_prob = squashed.sample_with_log_prob(torch.randn(ROWS, 2))
    assert action.abs().max() <= 1 and log_prob.isfinite().all()
