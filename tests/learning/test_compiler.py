import numpy as np
import pytest
import torch

from rlexp import RlexpError
from rlexp.agents import ppo
from rlexp.core.phases import RunPhase
from rlexp.learning import builder
from rlexp.learning.step import Step
from tests.support import toy_networks as networks
from tests.support.toy_runs import build, compiled, overrides, target


class WouldBuild(Exception):
    pass


def from_cache(graph):
    def refuse():
        raise WouldBuild

    return compiled(graph, while_building=refuse)


@pytest.fixture(scope="module")
def built():
    return compiled(build("ppo"))


def test_rates_and_seeds_share_one_build(built):
    graph = from_cache(build("ppo", seed=5, agent={"lr": 0.3, "gamma": 0.5, "clip_range": 0.1}))
    assert graph.agent.update_step.compiled is not None


def test_another_shape_misses_the_cache(built):
    with pytest.raises(WouldBuild):
        from_cache(build("ppo", agent={"hidden": [17]}))


def test_other_code_misses_the_cache(built, monkeypatch):
    monkeypatch.setattr(ppo, "approximate_kl", torch.square)
    with pytest.raises(WouldBuild):
        from_cache(build("ppo"))


def test_strided_arguments_of_another_type_are_read_rightly(built):
    strided = np.random.default_rng(0).normal(0, 5, (3, 8)).T[::2]
    eager, fast = build("ppo").agent, from_cache(build("ppo")).agent
    for _ in range(10):
        actions = [a.act({"observation": strided}, RunPhase.TRAIN, 0) for a in (eager, fast)]
        np.testing.assert_array_equal(*actions)


def test_a_wrong_shape_is_refused():
    with pytest.raises(ValueError, match="shapes"):
        Step(torch.neg, np.zeros((4, 3)))(np.zeros((1, 3)))


def assert_only_eager_will_do(train, caplog, reason, **agent):
    settings = overrides("ppo", agent=agent, schedule={"train": "2000updates"})
    with pytest.raises(RlexpError, match=f"cannot be compiled.*{reason}"):
        train(*settings, "backend=compiled")
    result = train(*settings, "backend=auto", "schedule.test_every=64", "schedule.stop_at=-9")
    assert (result.status, result.backend) == ("finished", "eager")
    (line,) = [message for message in caplog.messages if "eagerly" in message]
    assert reason in line and "\n" not in line


@pytest.mark.parametrize(
    ("network", "reason"),
    [
        (networks.ReadsAValue, "tensor's values"),
        (networks.GoesThroughNumPy, "NumPy values"),
        (networks.Counts, "change between calls"),
        (networks.AddsNumPyNoise, "change between calls"),
        (networks.ReassignsABuffer, "change between calls"),
    ],
)
def test_a_network_that_cannot_be_recorded_runs_eagerly(train, caplog, network, reason):
    assert_only_eager_will_do(train, caplog, reason, network=target(network))


def test_without_a_compiler_it_runs_eagerly(train, caplog, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    assert_only_eager_will_do(train, caplog, "no-such-compiler")


def test_the_rational_tanh_is_good_to_float32():
    x = torch.linspace(-20, 20, 10_001)
    torch.testing.assert_close(builder.tanh(x), x.tanh(), rtol=0, atol=1e-6)
