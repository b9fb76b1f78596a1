import copy

import numpy as np
import pytest
import torch
from gymnasium.spaces import Discrete

from rlexp.core.spaces import Spaces
from rlexp.exploration.novelty import Novelty
from rlexp.networks.text import TextSettings
from tests.support.toy_runs import build, run
from tests.support.toy_tasks import Script


@pytest.fixture
def novelty():
    torch.manual_seed(0)
    return Novelty(Spaces(Discrete(4), Discrete(2)), TextSettings())


def seen(*states):
    return {"observation": torch.tensor(states)[:, None]}


def test_it_is_the_students_error_over_the_usual_one(novelty):
    teacher, student = copy.deepcopy((novelty.random, novelty.student))
    optimizer, squares = torch.optim.Adam(student.parameters(), 1e-3), []
    for rows in seen(0, 1), seen(1, 2), seen(3, 3):
        error = (student(rows) - teacher(rows)).square().mean(1)
        squares += error.square().tolist()
        expected = error.detach() / np.mean(squares) ** 0.5
        torch.testing.assert_close(novelty(rows)["novelty"], expected)
        optimizer.zero_grad()
        error.mean().backward()
        optimizer.step()
    torch.testing.assert_close(novelty.random.state_dict(), teacher.state_dict())


def test_it_fades_only_for_what_has_been_seen(novelty):
    for _ in range(150):
        novelty(seen(0, 1))
    bonus = novelty(seen(0, 1, 2, 3))["novelty"]
    assert bonus[:2].max() < 0.05 < 1 < bonus[2:].min()


def test_its_weight_follows_a_schedule_and_logged_returns_are_without_it():
    graph = build(
        "dqn",
        Script,
        environment={"sights": [1, 1]},
        exploration={"novelty": [[0.5, 0.25], [0.51, 0]]},
        schedule={"heatup": 4, "train": 16},
    )
    log = run(graph)
    heatup, first, second, *_, last = graph.agent.memory.rows.reward[:20:4]
    assert (heatup, first, last) == pytest.approx((1, 1.25, 1))
    assert second > 1
    assert set(log.values("train/return")) == {1}
