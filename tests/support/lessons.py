"""For checking an agent's whole update against the paper's, written in torch's own distributions
and optimiser.

The task has an image, a normalised vector, and discrete actions in masked parts. Only the agent's
layers are borrowed, as copies. A test makes several updates, so that what is reported by a later
one checks the gradients and the step of those before it.
"""

import numpy as np
import pytest
import torch
from torch import nn

from rlexp.core.steps import MASK, Batch
from rlexp.core.trees import map_leaves
from tests.support.toy_runs import build
from tests.support.toy_tasks import Medley

ROWS, UPDATES, LR, MAX_NORM = 16, 3, 0.003, 0.3
SIZES, VECTOR, CENTRE, SPREAD = [2, 3], "observation.state.1", 0.3, 0.5


class Lesson:
    """An agent, and random rows for it."""

    def __init__(self, name, **settings):
        settings |= {"batch_size": ROWS, "lr": LR, "max_grad_norm": MAX_NORM}
        graph = build(name, Medley, agent=settings | {"normalize_observations": True})
        self.agent, self.task, self.rng = graph.agent, graph.environment, np.random.default_rng(0)
        standardizer = self.agent.policy.normalizer.by_key[VECTOR]
        standardizer.mean.fill_(CENTRE)
        standardizer.scale.fill_(SPREAD)

    def numbers(self, deviation=1, shape=ROWS):
        return self.rng.normal(0, deviation, shape).astype(np.float32)

    def acted(self):
        seen = self.task.noise(ROWS)
        return seen, self.task.spaces.actions.random(self.rng, ROWS, seen.get(MASK))

    def outcomes(self):
        discount = self.rng.choice(np.float32([0, 0.81, 0.9]), ROWS)
        return self.numbers(2), discount, self.task.noise(ROWS)

    def batch(self, **extras):
        return Batch(*self.acted(), *self.outcomes(), self.rng.random(ROWS, np.float32), extras)

    def disturb(self, target, deviation=0.1):
        target.flat += torch.tensor(self.numbers(deviation, len(target.flat)))

    def check(self, arguments, error=None, **expected):
        """`error` is each row's, for an off-policy agent."""
        found = self.agent.update_step(*arguments)
        if error is not None:
            found = self.agent.after_update(found)
            sizes = np.abs(self.agent.update_step.by_row["error"])
            np.testing.assert_allclose(sizes, error.detach().abs(), rtol=1e-3, atol=1e-4)
        expected = {name: value.item() for name, value in expected.items()}
        assert found == pytest.approx(expected, rel=2e-4, abs=2e-6)


def tensors(tree):
    return map_leaves(torch.tensor, tree)


def encode(encoder, seen):
    return encoder(seen | {VECTOR: (seen[VECTOR] - CENTRE) / SPREAD})


def hidden_of(network, seen):
    return network.torso(encode(network.encoder, seen))


def descent(*modules, lr=LR, max_norm=MAX_NORM, **options):
    """A function that takes one step down a loss, and returns the gradient's norm."""
    parameters = list(nn.ModuleList(modules).parameters())
    optimizer = torch.optim.Adam(parameters, lr, **options)

    def descend(loss):
        optimizer.zero_grad()
        loss.backward()
        norm = nn.utils.clip_grad_norm_(parameters, max_norm)
        optimizer.step()
        return norm

    return descend


@torch.no_grad()
def follow(target, source, share):
    for slow, fast in zip(target.parameters(), source.parameters(), strict=True):
        slow.copy_((1 - share) * slow + share * fast)


def legal(scores, seen):
    return scores.masked_fill(~seen[MASK], -torch.inf)


def legal_parts(scores, seen):
    return legal(scores, seen).split(SIZES, 1)
