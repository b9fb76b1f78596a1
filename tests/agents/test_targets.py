"""What agents make of scripted episodes, against targets worked out by hand."""

import sys

import numpy as np
import pytest
import torch

from rlexp.learning import value_forms
from rlexp.learning.losses import td_target
from tests.support.toy_runs import build, run
from tests.support.toy_tasks import Script

SCRIPT = {"sights": [-100, 0, 0, 10], "rewards": [1, 2, 4]}


def valuing_what_it_sees(name, script, **settings):
    """A run that learns nothing, and in which every value is the observation."""
    agent = {"gamma": 0.5, "hidden": [], "lr": 0, "train_every": 12} | settings
    agent |= {"initial_temperature": 1e-12} if name == "sac" else {}
    graph = build(name, Script, environment=script, agent=agent, schedule={"heatup": 36})
    for layer in torch.nn.ModuleDict(graph.agent.parts(torch.nn.Module)).modules():
        if isinstance(layer, torch.nn.Linear):
            layer.bias.data.zero_()
            layer.weight.data.zero_()[:, 0] = 1
    return graph


def results_of(owner, function, graph, monkeypatch):
    found, original = set(), getattr(owner, function)

    def spy(*arguments):
        result = original(*arguments)
        found.update(round(value, 4) for value in result.flatten().tolist())
        return result

    monkeypatch.setattr(owner, function, spy)
    run(graph)
    return found


@pytest.mark.parametrize(
    ("ending", "expected"),
    [("truncated", {4.25, 6.5, 9}), ("terminated", {3, 4}), ("both", {3, 4})],
)
@pytest.mark.parametrize("name", ["dqn", "qr_dqn", "naf", "sac", "td3", "wolpertinger"])
def test_n_step_targets_use_the_episodes_last_observation(name, ending, expected, monkeypatch):
    graph = valuing_what_it_sees(name, SCRIPT | {"ending": ending}, n_step=3)
    module = value_forms if "dqn" in name else sys.modules[graph.agent.update.__module__]
    assert module.td_target is td_target
    assert results_of(module, "td_target", graph, monkeypatch) == expected


@pytest.mark.parametrize(
    ("ending", "expected"), [("truncated", {1.8125, 3.125, 9}), ("terminated", {1.5, 2.5, 4})]
)
def test_mixed_monte_carlo(ending, expected, monkeypatch):
    """Three quarters of 1, 2 and 9 or 4, and a quarter of the whole returns above."""
    graph = valuing_what_it_sees("mmc", SCRIPT | {"ending": ending}, monte_carlo=0.25)
    assert results_of(graph.agent, "_goal", graph, monkeypatch) == expected


@pytest.mark.parametrize(("persistent", "expected"), [(False, {2, 0, 1, 0.5}), (True, {2, 1.5, 1})])
def test_advantage_learning(persistent, expected, monkeypatch):
    """The plain targets are 2 and 1. The worse action's gaps are 4 and 1, and 0 after the end."""
    script = {"sights": [4, 1, 2], "rewards": [1, 1]}
    graph = valuing_what_it_sees("pal", script, advantage_learning=0.5, persistent=persistent)
    graph.agent.network.head.scores.weight.data[1] = 2
    graph.agent.target.follow()
    assert results_of(graph.agent, "_goal", graph, monkeypatch) == expected


def test_each_member_keeps_to_its_own_share_of_the_rows():
    graph = build(
        "bootstrapped_dqn", agent={"member_share": 0.3}, schedule={"heatup": 2000, "train": 0}
    )
    run(graph)
    shares, again = (graph.agent.gather(np.arange(2000)).extras["shares"] for _ in range(2))
    assert (shares == again).all()
    np.testing.assert_allclose(shares.mean(0), 0.3, atol=0.04)
    np.testing.assert_allclose(np.corrcoef(shares.T), np.eye(3), atol=0.08)


@pytest.mark.parametrize(("measurements", "unit"), [(None, 1), ("observation", 10)])
@pytest.mark.parametrize("ending", ["terminated", "truncated"])
def test_dfp_predicts_changes_per_step_as_far_as_they_are_known(ending, measurements, unit):
    script = {"sights": [5, 15, 35, 75], "rewards": [1, 2, 4], "ending": ending, "num_envs": 1}
    agent = {"measurements": measurements}
    graph = build("dfp", Script, environment=script, agent=agent, schedule={"train": 0})
    run(graph)
    extras = graph.agent.gather(np.arange(3)).extras
    assert (extras["future"][:, 0] / unit).tolist() == [[1, 1.5], [2, 3], [4, 2]]
    assert extras["known"][:, 0].tolist() == [[1, 1], [1, 1], [1, ending == "terminated"]]


@pytest.mark.parametrize(("ending", "last"), [("terminated", 4), ("truncated", 7)])
def test_nec_writes_each_steps_return_once_its_rewards_are_known(ending, last, monkeypatch):
    script = {"sights": [0, 1, 2, 3], "rewards": [1, 2, 4], "ending": ending, "num_envs": 1}
    agent = {"gamma": 0.5, "train_every": 100}
    graph = build(
        "nec", Script, environment=script, agent=agent, schedule={"heatup": 0, "train": 4}
    )
    head, written = graph.agent.network.head, []
    head.values.fill_(6)  # so that every observation is worth 6
    head.written.fill_(head.entries)
    monkeypatch.setattr(head, "write", lambda _, action, value, rate: written.append(value.item()))
    run(graph)
    assert written == pytest.approx([1 + 2 / 2 + 6 / 4, 2 + last / 2, last])
