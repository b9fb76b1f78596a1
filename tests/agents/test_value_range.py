"""A histogram of returns must hold them."""

import pytest
import torch

from tests.support.lessons import tensors
from tests.support.toy_runs import build, run
from tests.support.toy_tasks import Script


def trained(rewards, value_range=None, ending="terminated", steps=16, **script):
    script |= {"sights": [0] * (len(rewards) + 1), "rewards": rewards, "ending": ending}
    agent = {"value_range": value_range, "gamma": 0.5, "lr": 0.1}
    graph = build("c51", Script, environment=script, agent=agent, schedule={"train": steps})
    run(graph)
    return graph


def ends(graph):
    online, target = (
        n.head.form.support for n in (graph.agent.network, graph.agent.target.network)
    )
    assert torch.equal(online, target)
    return online[[0, -1]].tolist()


@pytest.mark.parametrize(
    ("rewards", "ending", "end"),
    [
        ([100], "terminated", 100),
        ([-700], "terminated", 800),
        ([0, 0, 150], "terminated", 200),
        ([90], "terminated", 100),
        ([90], "truncated", 200),
    ],
)
def test_by_default_it_doubles_until_the_returns_fit(rewards, ending, end, caplog):
    assert ends(trained(rewards, ending=ending)) == [-end, end]
    assert (f"now reaches ±{end}" in caplog.text) == (end > 100)


def test_it_then_learns_a_return_past_its_first_ends():
    graph = trained([-700], steps=300)
    q = graph.agent.policy(tensors(graph.environment.observation)).best_score()
    assert q.detach().numpy() == pytest.approx(-700, rel=0.03)


def test_it_follows_returns_that_grow_in_training():
    graph = build(
        "c51",
        Script,
        environment={"growth": 300, "num_envs": 16},
        agent={"value_range": None, "train_every": 500},
        schedule={"heatup": 0, "train": 1000},
    )
    run(graph)
    assert ends(graph) == [-400, 400]


def test_a_lucky_first_step_does_not_widen_it():
    script = {"sights": [0] * 6, "rewards": [9, 0, 0, 0, 0], "num_envs": 64}
    schedule = {"heatup": 0, "train": 64}
    graph = build("c51", Script, environment=script, agent={"value_range": None}, schedule=schedule)
    run(graph)
    assert ends(graph) == [-100, 100]


def test_ends_that_were_given_stay_and_a_warning_says_what_they_cut_off(caplog):
    assert ends(trained([30], [0, 10], steps=1100, num_envs=50)) == [0, 10]
    (warning,) = caplog.messages
    assert "from 30 to 30" in warning and "agent.value_range=[0,10]" in warning
