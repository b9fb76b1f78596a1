import sys

import pytest
import torch

from rlexp.learning.losses import td_target
from tests.support.toy_runs import build, run
from tests.support.toy_tasks import Script


@pytest.mark.parametrize(
    ("ending", "expected"),
    [("truncated", {4.25, 6.5, 9}), ("terminated", {3, 4}), ("both", {3, 4})],
)
@pytest.mark.parametrize("name", ["dqn", "sac"])
def test_n_step_targets_use_the_episodes_last_observation(name, ending, expected, monkeypatch):
    script = {"sights": [-100, 0, 0, 10], "rewards": [1, 2, 4], "ending": ending}
    agent = {"n_step": 3, "gamma": 0.5, "hidden": [], "lr": 0, "train_every": 12}
    agent |= {"initial_temperature": 1e-12} if name == "sac" else {}
    graph = build(name, Script, environment=script, agent=agent, schedule={"heatup": 36})
    for layer in torch.nn.ModuleDict(graph.agent.parts(torch.nn.Module)).modules():
        if isinstance(layer, torch.nn.Linear):  # every value becomes the observation
            layer.bias.data.zero_()
            layer.weight.data.zero_()[:, 0] = 1
    targets = set()

    def spy(*arguments):
        targets.update(round(value, 3) for value in td_target(*arguments).tolist())
        return td_target(*arguments)

    monkeypatch.setattr(sys.modules[type(graph.agent).__module__], "td_target", spy)
    run(graph)
    assert targets == expected
