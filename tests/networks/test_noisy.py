import numpy as np
import pytest
import torch
from torch import nn
from torch.testing import assert_close

from rlexp.core.phases import RunPhase
from rlexp.networks.noisy import NoisyLinear, shaken
from tests.support.toy_runs import build, run


def test_the_noise_is_the_papers_factorised_one():
    plain, inputs = nn.Linear(4, 3), torch.randn(5, 4)
    layer = NoisyLinear(plain, deviation=0.5)
    assert_close(layer.eval()(inputs), plain(inputs))

    torch.manual_seed(0)
    draws = torch.randn(7)
    by_output, by_input = torch.copysign(draws.abs() ** 0.5, draws).split([3, 4])
    noise = 0.5 / 4**0.5 * (inputs @ by_input + 1)[:, None] * by_output
    torch.manual_seed(0)
    assert_close(layer.train()(inputs), plain(inputs) + noise)


def test_shaking_leaves_dropout_off():
    network = nn.Sequential(nn.Dropout(1), NoisyLinear(nn.Linear(1, 1), 0.5)).eval()
    with shaken(network):
        assert [layer.training for layer in network] == [False, True]
    assert not network[1].training


def test_it_varies_actions_in_training_but_not_in_tests():
    graph = build("rainbow", exploration={"deviation": 5})
    agent, seen = graph.agent, graph.environment.observation
    torch.manual_seed(0)
    trained = [agent.act(seen, RunPhase.TRAIN, 0).copy() for _ in range(20)]
    tested = [agent.policy.choose(seen, agent.recall) for _ in range(20)]
    assert len(np.unique(trained, axis=0)) > 1 == len(np.unique(tested, axis=0))


def test_the_size_of_the_noise_is_learned():
    graph = build("rainbow")
    layer = graph.agent.network.head.scores
    assert layer.weight_noise.unique().item() == pytest.approx(0.5 / 16**0.5)
    run(graph)
    assert layer.weight_noise.std() > 1e-3 < layer.bias_noise.std()
