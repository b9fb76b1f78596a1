"""Compiled agents act and learn as eager ones do."""

import copy

import numpy as np
import pytest
import torch

from tests.support.toy_networks import Regularized
from tests.support.toy_runs import (
    ALGORITHMS,
    EXPLORERS,
    VARIANTS,
    assert_same_training,
    build,
    compiled,
    explorer,
    run,
    target,
    weights,
)
from tests.support.toy_tasks import Medley

QUICK = "ppo", "sac"


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[] if n in QUICK else pytest.mark.full) for n in VARIANTS]
)
def test_with_scheduled_settings(name):
    sections = {
        "agent": {"lr": {"start": 0.01, "end": 0.001}},
        "schedule": {"log_every": 32},
    }
    assert_same_training(build(name, **sections), compiled(build(name, **sections)))


@pytest.mark.full
@pytest.mark.parametrize(("name", "exploration"), EXPLORERS)
def test_with_other_exploration_and_novelty(name, exploration):
    eager, fast = (build(name, exploration=explorer(exploration)) for _ in range(2))
    assert_same_training(eager, compiled(fast))


@pytest.mark.full
@pytest.mark.parametrize("name", [*ALGORITHMS, "ppo_continuous"])
def test_with_masks_nested_observations_and_an_image(name):
    agent = {"normalize_observations": True, "lr": 1e-3}
    eager, fast = (build(name, Medley, agent=agent) for _ in range(2))
    assert_same_training(eager, compiled(fast), tolerance=2e-3)


@pytest.mark.full
@pytest.mark.parametrize("name", ALGORITHMS)
def test_with_dropout_and_batch_norm(name):
    eager, fast = (build(name, agent={"network": target(Regularized)}) for _ in range(2))
    assert_same_training(eager, compiled(fast), tolerance=1e-3)
    norms = [graph.agent.policy.network.encoder.network.after[0] for graph in (eager, fast)]
    assert norms[0].num_batches_tracked > 0
    torch.testing.assert_close(norms[1].state_dict(), norms[0].state_dict(), rtol=1e-2, atol=1e-3)


@pytest.fixture
def _two_threads():
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(1)


@pytest.mark.full
@pytest.mark.usefixtures("_two_threads")
@pytest.mark.parametrize("name", ALGORITHMS)
def test_with_wide_layers_on_two_threads(name):
    agent = {"hidden": [128, 128], "batch_size": 64, "lr": 1e-3}
    eager, fast, again = (build(name, agent=agent, schedule={"train": 256}) for _ in range(3))
    assert_same_training(eager, compiled(fast), tolerance=2e-3)
    run(compiled(again))
    np.testing.assert_array_equal(weights(again.agent), weights(fast.agent))


def test_compiling_changes_nothing_in_the_agent():
    graph = build("ppo")
    before = copy.deepcopy(graph.agent)
    compiled(graph)
    np.testing.assert_array_equal(weights(graph.agent), weights(before))
    torch.testing.assert_close(graph.agent.optimizer.state_dict(), before.optimizer.state_dict())


def test_a_copy_of_a_compiled_agent_leaves_the_original_alone():
    original, twin = compiled(build("ppo")), build("ppo")
    twin.agent = copy.deepcopy(original.agent)
    assert_same_training(twin, original)
