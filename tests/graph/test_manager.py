import pytest

from tests.support.toy_runs import ALGORITHMS, build, run
from tests.support.toy_tasks import Countdown, Script


@pytest.mark.parametrize("copies", [1, 7])
@pytest.mark.parametrize("period", ["test_every", "log_every"])
def test_a_period_does_not_drift(period, copies):
    schedule = {"train": 1020, "log_every": None, period: 51, "test_episodes": 1}
    graph = build(
        "dqn",
        Script,
        environment={"num_envs": copies},
        agent={"train_every": 10},
        schedule=schedule,
    )
    assert len(run(graph).rows) == 20
    assert graph.clock.train.updates == 102


@pytest.mark.parametrize("copies", [1, 7])
def test_the_target_period_does_not_drift(copies):
    agent = {"train_every": 10, "target_update_interval": 51}
    graph = build("dqn", environment={"num_envs": copies}, agent=agent, schedule={"train": 1020})
    follows = []
    graph.agent.target.follow = lambda: follows.append(graph.clock.train.steps)
    run(graph)
    assert [step // 51 for step in follows] == list(range(1, 21))


@pytest.mark.parametrize("unit", ["steps", "episodes", "updates"])
@pytest.mark.parametrize("name", ALGORITHMS)
def test_a_budget_is_not_overshot(name, unit):
    graph = build(name, Countdown, environment={"num_envs": 1}, schedule={"train": f"21{unit}"})
    run(graph)
    assert getattr(graph.clock.train, unit) == 21


def test_a_good_enough_test_ends_training():
    graph = build("dqn", Script, schedule={"test_every": 16, "stop_at": 1})
    assert run(graph).saves == ["best"]
    assert graph.clock.train.steps == 16
