"""Every off-policy agent works with a prioritised memory."""

import copy

import numpy as np
import pytest

from rlexp.core.trees import map_leaves, take
from rlexp.learning.global_random import GlobalRandom
from tests.support.toy_runs import OFF_POLICY, build, run, shipped, weights


@pytest.fixture(scope="module", params=OFF_POLICY)
def agent(request):
    memory = shipped("memory", "prioritized", capacity=800)
    graph = build(request.param, memory=memory)
    run(graph)
    return graph.agent


def test_errors_become_priorities_and_their_weights_reach_the_update(agent):
    weight = agent.update_step.latest[0].weight
    assert len(np.unique(weight[weight > 0])) > 3


def test_in_every_loss_a_weight_of_two_counts_as_two_rows_and_of_zero_as_none(agent):
    def taught(arguments, weight):
        pupil, (batch, noise) = copy.deepcopy(agent), arguments
        batch = batch._replace(weight=np.resize(np.float32(weight), len(batch.weight)))
        with GlobalRandom().seeded(0, "noisy layers"):
            reports = [pupil.after_update(pupil.update_step(batch, noise)) for _ in range(2)]
        losses = [value for each in reports for name, value in each.items() if "loss" in name]
        return [*losses, *(weights(pupil) - weights(agent))]

    rows = take(agent._arguments(agent.memory.draw(1, agent.draws)), 0)
    doubled = map_leaves(lambda leaf: leaf[::2].repeat(2, axis=0), rows)
    expected = taught(doubled, [1, 1])
    np.testing.assert_allclose(taught(rows, [2, 0]), expected, rtol=1e-3, atol=2e-5)
    assert not np.allclose(taught(rows, [1, 1]), expected, rtol=1e-2, atol=2e-4)
