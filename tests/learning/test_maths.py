import copy

import numpy as np
import pytest
import torch
from torch import nn, tensor

from rlexp.learning.adam import Adam
from rlexp.learning.losses import clipped_surrogate, huber, retrace
from rlexp.learning.value_forms import Categorical, Quantiles
from tests.support.toy_runs import build, run
from tests.support.toy_tasks import Script


@pytest.mark.parametrize("max_norm", [0.05, 1e6])
def test_adam_and_clipping_match_torchs(max_norm):
    torch.manual_seed(0)
    ours = nn.Linear(3, 2)
    theirs = copy.deepcopy(ours)
    adam, reference = Adam(ours.parameters()), torch.optim.Adam(theirs.parameters(), 0.01)
    for x in torch.randn(20, 5, 3):
        norm = adam.step(ours(x).square().mean(), tensor(0.01), tensor(max_norm))
        reference.zero_grad()
        theirs(x).square().mean().backward()
        torch.testing.assert_close(norm, nn.utils.clip_grad_norm_(theirs.parameters(), max_norm))
        reference.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_losses_by_hand():
    assert huber(tensor([-3, 0.5])).tolist() == [2.5, 0.125]
    losses = clipped_surrogate(tensor([2, 2, 0.5, 0.5]), tensor([1, -1, 1, -1]), tensor(0.25))
    assert losses.tolist() == [-1.25, 2, -0.5, 0.75]


def test_a_projection_by_hand():
    """Halved and moved by 0.25, the atoms land on -0.25, 0.25 and 0.75; by 2, past the end."""
    form, chances = Categorical(3, -1, 1), tensor([0.2, 0.4, 0.4])
    reward, discount = tensor([[0.25], [2], [-0.5], [0]]), tensor([[0.5], [0.5], [0], [1]])
    expected = tensor([[0.05, 0.55, 0.4], [0, 0, 1], [0.5, 0.5, 0], [0.2, 0.4, 0.4]])
    torch.testing.assert_close(form.target(reward, discount, chances), expected)
    assert form.mean(chances).item() == pytest.approx(0.2)
    assert form.loss(tensor([1.0, 1, 2]).log(), chances).item() == pytest.approx(1.6 * np.log(2))


def test_a_quantile_loss_by_hand():
    """The levels are 1/4 and 3/4. The errors are 0.5 and 3, and -0.5 and 2."""
    expected = (0.25 * 0.125 + 0.25 * 2.5) / 2 + (0.25 * 0.125 + 0.75 * 1.5) / 2
    assert Quantiles().loss(tensor([0.0, 1]), tensor([0.5, 3])).item() == expected


def test_retrace_by_hand():
    errors, traces = tensor([[1.0, 1], [2, 2], [4, 4]]), tensor([[0.5, 1], [0.25, 0], [9, 9]])
    assert retrace(errors, traces).tolist() == [[2.5, 3], [3, 2], [4, 4]]


@pytest.mark.parametrize("later_reward", [1, 1000])
@pytest.mark.parametrize(("ending", "last"), [("truncated", 10), ("terminated", 1), ("both", 1)])
def test_an_episodes_advantages_end_with_it(ending, last, later_reward):
    script = {"sights": [0, 0, 10], "rewards": [1, 1], "ending": ending, "growth": later_reward}
    settings = {"gamma": 0.9, "gae_lambda": 0.5, "rollout_steps": 3, "hidden": []}
    graph = build(
        "ppo",
        Script,
        environment=script | {"num_envs": 1},
        agent=settings | {"normalize_observations": False},
        schedule={"heatup": 0, "train": 3},
    )
    agent, learned_from = graph.agent, []
    agent.critic[0].weight.data.fill_(1)  # a value is the observation
    agent.improve = lambda experience, signals: learned_from.append(experience) or ()
    run(graph)
    assert learned_from[0].advantage == pytest.approx([1 + 0.45 * last, last, later_reward])
