"""A rollout that does not divide into minibatches is padded, to no effect."""

import numpy as np
import pytest

from rlexp.agents.on_policy import Experience
from rlexp.core.trees import take
from tests.support.toy_runs import build, run, weights

either = pytest.mark.parametrize("name", ["ppo", "ppo_continuous"])


def with_one_row_over(name):
    agent = {"rollout_steps": 11, "batch_size": 16, "epochs": 2}
    return build(name, environment={"num_envs": 3}, agent=agent, schedule={"train": 99})


@either
def test_a_last_minibatch_of_one_row_leaves_the_weights_finite(name):
    graph = with_one_row_over(name)
    before = weights(graph.agent)
    run(graph)
    assert graph.clock.train.updates == 3 * 2 * 3
    assert np.isfinite(weights(graph.agent)).all() and (weights(graph.agent) != before).any()


@either
def test_it_does_not_matter_which_row_pads(name):
    first, second = with_one_row_over(name), with_one_row_over(name)
    run(first)
    shuffled = second.agent._shuffled_minibatches
    second.agent._shuffled_minibatches = lambda: np.where((rows := shuffled()) < 0, -7, rows)
    run(second)
    np.testing.assert_array_equal(weights(first.agent), weights(second.agent))


def test_each_epoch_weighs_every_row_once_in_a_new_order():
    graph, seen = with_one_row_over("ppo"), []
    appraise, update = graph.agent.appraise, graph.agent.update

    def spy(batch, weight):
        seen.append((batch.advantage[weight > 0].tolist(), weight[weight > 0].tolist()))
        return update(batch, weight)

    graph.agent.appraise = lambda *given: appraise(*given)._replace(advantage=np.arange(33.0))
    graph.agent.update_step.method = spy
    run(graph)
    assert [weight for _, weight in seen] == [[1 / 16] * 16, [1 / 16] * 16, [1]] * 6
    epochs = np.concatenate([rows for rows, _ in seen]).reshape(6, 33)
    assert (np.sort(epochs) == np.arange(33)).all()
    assert len(np.unique(epochs, axis=0)) == 6


@either
def test_a_padded_minibatch_teaches_what_its_real_rows_alone_do(name):
    short, padded = (build(name, agent={"batch_size": n, "ent_coef": 0.1}).agent for n in (5, 8))
    rng = np.random.default_rng(0)
    seen, action = (
        {"observation": rng.normal(size=(8, 3))},
        short.spaces.actions.random(rng, 8, None),
    )
    rows = Experience(seen, action, *rng.normal([[-1], [0], [0]], 0.5, (3, 8)))
    for _ in range(3):
        expected = short.update_step(take(rows, np.arange(5)), np.full(5, 0.2))
        found = padded.update_step(rows, np.repeat([0.2, 0], [5, 3]))
        assert found == pytest.approx(expected, rel=1e-4, abs=1e-6)
    np.testing.assert_allclose(weights(padded), weights(short), atol=1e-5)
