import pytest
import torch
from torch import distributions as reference
from torch.testing import assert_close

from rlexp.networks.distributions import Choices, Gaussian, Squashed


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def assert_same_with_gradients(found, expected, *inputs):
    assert_close(found, expected)
    mix = torch.randn_like(found)
    assert_close(
        *(
            torch.autograd.grad(each, inputs, mix, retain_graph=True, materialize_grads=True)
            for each in (found, expected)
        )
    )


def random(*shape):
    return torch.randn(shape, dtype=torch.float64, requires_grad=True)


@pytest.mark.parametrize("columns", [[0, 1, 2, 3], [1, 3], [2]])
def test_choices_match_a_categorical_over_the_legal_ones(columns):
    scores, columns = random(6, 2, 4), torch.tensor(columns)
    legal = None if len(columns) == 4 else torch.isin(torch.arange(4), columns)
    ours = Choices(scores, legal)
    theirs = reference.Independent(reference.Categorical(logits=scores[..., columns]), 1)
    index = theirs.sample()
    action = columns[index]
    assert_same_with_gradients(ours.log_prob(action), theirs.log_prob(index), scores)
    assert_same_with_gradients(ours.entropy(), theirs.entropy(), scores)
    assert_same_with_gradients(
        ours.score(action), scores.gather(-1, action[..., None])[..., 0], scores
    )
    assert_close(ours.mode(), columns[theirs.mode])


def test_an_illegal_choice_never_wins_however_low_the_legal_scores():
    choices = Choices(torch.tensor([[[1e20, -1e20, -2e20]]]), torch.tensor([False, True, True]))
    noise = torch.tensor([[[9.0, 1, 0]]])
    picks = choices.mode(), choices.sample(noise), choices.best(noise)
    assert [pick.item() for pick in picks] == [1, 1, 1]
    assert choices.entropy().item() == 0


@pytest.mark.parametrize("deviations", [(3,), (6, 3)])
def test_a_gaussian_matches_a_normal(deviations):
    mean, log_std, action = random(6, 3), random(*deviations), random(6, 3)
    ours, normal = Gaussian(mean, log_std), reference.Normal(mean, log_std.exp())
    theirs = reference.Independent(normal, 1)
    assert_same_with_gradients(ours.log_prob(action), theirs.log_prob(action), mean, log_std)
    assert_same_with_gradients(ours.entropy(), theirs.entropy(), mean, log_std)
    assert_close(ours.mode(), theirs.mode)
    assert_close(normal.cdf(ours.sample(action)), reference.Normal(0, 1).cdf(action))


def test_a_squashed_gaussian_matches_a_normal_through_tanh():
    mean, log_std, noise = random(6, 3), random(6, 3), random(6, 3) / 2
    ours, normal = Squashed(Gaussian(mean, log_std)), reference.Normal(mean, log_std.exp())
    theirs = reference.TransformedDistribution(normal, reference.TanhTransform())
    expected = (normal.loc + normal.scale * noise).tanh()
    action, log_prob = ours.sample_with_log_prob(noise)
    assert_same_with_gradients(action, expected, mean, log_std)
    assert_same_with_gradients(log_prob, theirs.log_prob(expected).sum(-1), mean, log_std)
    assert_close((ours.sample(noise), ours.mode()), (expected, mean.tanh()))


def test_a_saturated_action_keeps_its_log_probability_and_gradient():
    mean, zeros = torch.tensor([[-200.0], [200]], requires_grad=True), torch.zeros(2, 1)
    action, log_prob = Squashed(Gaussian(mean, zeros)).sample_with_log_prob(zeros)
    assert action.tolist() == [[-1], [1]]
    assert log_prob.tolist() == pytest.approx([397.6948] * 2)  # 400 - log(4) - log(2 pi) / 2
    assert torch.autograd.grad(log_prob.sum(), mean)[0].tolist() == [[-2], [2]]
