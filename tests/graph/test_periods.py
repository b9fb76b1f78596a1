"""When things fall due in the loop, in each unit."""

import numpy as np
import pytest
import torch

from rlexp.graph import clock
from tests.support.toy_runs import build, run
from tests.support.toy_tasks import Script


def idle_graph(copies=1, agent=(), **schedule):
    """Episodes of three steps, and a DQN that keeps to its periods but computes nothing."""
    graph = build(
        "dqn",
        Script,
        environment={"num_envs": copies, "sights": [0] * 4, "rewards": [1] * 3},
        agent={"train_every": 10, **dict(agent)},
        schedule={"heatup": 0, "log_every": None, "test_episodes": 1} | schedule,
    )
    graph.agent.act = lambda *_: graph.agent.spaces.actions.blank(copies)
    graph.agent.update_step.method = lambda *_: {"loss": torch.zeros(())}
    return graph


@pytest.fixture
def one_second_a_step(monkeypatch):
    """Gives a graph a clock that only its environments move."""
    steps = []
    monkeypatch.setattr(clock, "perf_counter", lambda: float(len(steps)))

    def timed(graph):
        for environment in graph.environment, graph.tester.environment:
            environment.step = lambda action, step=environment.step: steps.append(1) or step(action)
        return graph

    return timed


@pytest.mark.parametrize("copies", [1, 7])
def test_a_period_that_no_stride_divides_comes_twenty_times_in_twenty_periods(copies):
    periods = {"test_every": 501, "checkpoint_every": 501}
    graph = idle_graph(copies, {"target_update_interval": 501}, train=10_020, **periods)
    follows = []
    graph.agent.target.follow = lambda: follows.append(graph.clock.steps)
    log = run(graph)
    on_time = [-(-501 * number // copies) * copies for number in range(1, 21)]
    assert follows == log.steps("test/return") == on_time
    assert log.saves.count("last") == 19  # the last one is left to whoever closes the run
    assert graph.clock.train.updates == 1002


@pytest.mark.parametrize(
    ("every", "copies", "steps"),
    [
        ("7episodes", 1, [21, 42, 60]),
        ("7episodes", 4, [24, 48, 60]),
        ("2updates", 1, [20, 40, 60]),
        ("2updates", 7, [21, 42, 63]),
    ],
)
@pytest.mark.parametrize(
    ("period", "signal"), [("test_every", "test/return"), ("log_every", "train/return")]
)
def test_periods_in_episodes_and_updates(period, signal, every, copies, steps):
    assert run(idle_graph(copies, train=60, **{period: every})).steps(signal) == steps


def test_heatup_counts_towards_neither_the_budget_nor_a_period():
    graph = idle_graph(heatup="5episodes", train="4episodes", test_every="2episodes")
    assert run(graph).steps("test/return") == [21, 27]
    assert (graph.clock.heatup.steps, graph.clock.train.steps) == (15, 12)


def test_a_round_of_updates_that_spans_several_periods_is_tested_once():
    graph = idle_graph(agent={"gradient_steps": 8}, train=30, test_every="3updates")
    assert run(graph).steps("test/return") == [10, 20, 30]


def test_a_budget_in_seconds_leaves_out_heatup_and_tests(one_second_a_step):
    graph = one_second_a_step(idle_graph(heatup="5s", train="1min", test_every="25s"))
    log = run(graph)
    assert log.steps("test/return") == log.values("time/seconds") == [30, 55, 65]
    assert log.values("time/steps_per_second") == [1, 1, 1]
    assert [counters.seconds for counters in graph.counters.values()] == [5, 60, 9]


@pytest.mark.parametrize(
    ("budget", "expected"),
    [
        ("6s", np.arange(6) / 6),
        ("6steps", np.arange(1, 7) / 6),
        ("2episodes", [0, 0, 0, 0.5, 0.5, 0.5]),
    ],
)
def test_progress_runs_over_the_budget_in_its_own_unit(one_second_a_step, budget, expected):
    graph, seen = one_second_a_step(idle_graph(train=budget)), []
    act = graph.agent.act
    graph.agent.act = lambda observation, phase, progress: seen.append(progress) or act()
    run(graph)
    assert seen == pytest.approx(expected)
