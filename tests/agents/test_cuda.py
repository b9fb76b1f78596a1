import os
import subprocess
import sys

import numpy as np
import pytest
import torch

import rlexp
from tests.support.runs import agent_state, command, signals
from tests.support.toy_networks import Regularized
from tests.support.toy_runs import (
    ALGORITHMS,
    VARIANTS,
    assert_same_training,
    build,
    compiled,
    overrides,
    target,
)
from tests.support.toy_tasks import Cue, Medley

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
GPU = "cuda"
NETWORKS = {"own": None, "dropout": target(Regularized)}


@pytest.fixture(autouse=True)
def _exact_convolutions():
    with torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
        yield


def on_gpu(name, task):
    graph = build(name, task)
    graph.agent.move_to(torch.device(GPU))
    return graph


@pytest.mark.parametrize("task", [Cue, Medley])
@pytest.mark.parametrize("name", VARIANTS)
class TestAgreement:
    def test_the_gpu_trains_like_the_cpu(self, name, task):
        assert_same_training(build(name, task), on_gpu(name, task), tolerance=2e-3)

    def test_cuda_graphs_train_like_eager_cuda(self, name, task):
        assert_same_training(on_gpu(name, task), compiled(on_gpu(name, task)))


class Interrupt(rlexp.Callback):
    def on_episode_end(self, graph, phase, episode):
        if graph.clock.steps > 100:
            graph.interrupt()


@pytest.mark.parametrize("network", NETWORKS)
@pytest.mark.parametrize("backend", ["eager", "compiled"])
@pytest.mark.parametrize("name", ALGORITHMS)
def test_a_run_resumes_exactly(train, name, backend, network):
    sections = {"agent": {"network": NETWORKS[network]}, "schedule": {"test_every": 48}}
    settings = overrides(name, device=GPU, backend=backend, **sections)
    unbroken, broken = train(*settings), train(*settings, callbacks=[Interrupt()])
    assert broken.status == "interrupted"
    resumed = rlexp.resume(broken.folder, quiet=True)
    assert (resumed.status, resumed.backend) == ("finished", backend)
    assert signals(resumed.folder) == signals(unbroken.folder)
    assert agent_state(resumed.folder) == agent_state(unbroken.folder)


def test_dropout_follows_the_seed_in_a_fresh_process(tmp_path):
    settings = overrides("dqn", device=GPU, agent={"network": NETWORKS["dropout"]})
    for folder in "ab":
        done = command(*settings, f"hydra.run.dir={folder}", cwd=tmp_path)
        assert done.returncode == 0, done.stderr
    assert signals(tmp_path / "a") == signals(tmp_path / "b")


@pytest.mark.parametrize("name", ALGORITHMS)
def test_the_policy_loads_on_a_machine_without_a_gpu(train, name):
    agent = {"normalize_observations": True, "hidden": [32, 32], "lr": {"start": 0.02, "end": 0}}
    sections = {"agent": agent, "schedule": {"train": 3000}}
    result = train(*overrides(name, device=GPU, backend="compiled", **sections))
    program = (
        "import sys, rlexp; policy = rlexp.load_policy(sys.argv[1]); "
        "print(*(policy.act([cue, 0, 0]) + 0.0 for cue in (-1, 1)))"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", program, result.folder],
        env=os.environ | {"CUDA_VISIBLE_DEVICES": ""},
        text=True,
    )
    actions = [float(word) for word in printed.replace("[", " ").replace("]", " ").split()]
    if VARIANTS[name].continuous:
        np.testing.assert_allclose(actions, [2.5, 7.5], atol=1.25)
    else:
        assert actions == [0, 1]
