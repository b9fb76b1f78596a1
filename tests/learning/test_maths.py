import copy

import numpy as np
import pytest
import torch
from torch import nn, tensor

from rlexp.learning.adam import Adam
from rlexp.learning.losses import clipped_surrogate, huber
from rlexp.learning.returns import generalized_advantages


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


@pytest.mark.parametrize("later_reward", [1, 1000])
@pytest.mark.parametrize(
    ("terminated", "truncated", "last"), [(False, True, 10), (True, False, 1), (True, True, 1)]
)
def test_an_episodes_advantages_end_with_it(terminated, truncated, last, later_reward):
    flags = np.array([[False, terminated, False], [False, truncated, False]])
    rewards, next_values = np.array([1.0, 1, later_reward]), np.array([0.0, 10, 0])
    advantages = generalized_advantages(rewards, np.zeros(3), next_values, *flags, 0.9, 0.5)
    assert advantages[:2] == pytest.approx([1 + 0.45 * last, last])
