"""What recurrent agents learn from equals a plain loop over each episode."""

import numpy as np
import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st

from rlexp.core.trees import take
from rlexp.learning.step import as_tensors
from rlexp.signals.signals import Signals
from tests.support.sequences import Endings, collect, plain_features, remembering
from tests.support.toy_runs import build
from tests.support.toy_tasks import Medley

GAMMA, LAMBDA = 0.9, 0.7
ANY_MIX = {
    "kind": st.sampled_from(["gru", "lstm"]),
    "episodes": st.lists(st.tuples(st.integers(1, 14), st.booleans()), min_size=1, max_size=5),
    "copies": st.integers(1, 3),
    "window": st.integers(1, 6),
}


def tensors(arrays):
    return as_tensors(arrays, torch.device("cpu"))


def plain_advantages(transitions, values, next_values):
    advantages, later = np.zeros_like(values), 0
    for time, step in reversed(list(enumerate(transitions))):
        error = step.reward + GAMMA * ~step.terminated * next_values[time] - values[time]
        later = error + GAMMA * LAMBDA * ~(step.terminated | step.truncated) * later
        advantages[time] = later
    return advantages


@settings(max_examples=20)
@given(**ANY_MIX, steps=st.integers(1, 8))
@example(kind="lstm", episodes=[(14, False), (2, True)], copies=2, window=3, steps=5)
def test_each_rollout_gives_the_plain_advantages_and_windows(kind, episodes, copies, window, steps):
    plain = {"normalize_observations": False, "normalize_values": False}
    window = min(window, steps)
    chosen = remembering(kind, sequence_length=window, rollout_steps=steps, batch_size=2 * window)
    graph = build(
        "a2c",
        Endings,
        agent=chosen | plain | {"gamma": GAMMA, "gae_lambda": LAMBDA},
        environment={"episodes": episodes, "num_envs": copies},
    )
    agent, history = graph.agent, []
    for _ in range(3):  # episodes run on from one rollout into the next
        history += collect(graph, steps)
        features = plain_features(agent.network.encoder, history)[:, -steps:]
        experience = agent.appraise(agent.memory.take(), 0, Signals())
        values = agent.critic(features)[..., 0].detach().numpy()
        expected = plain_advantages(history[-steps:], *values)
        np.testing.assert_allclose(experience.advantage, expected.ravel(), atol=1e-5)

        lines = agent._shuffled_minibatches()
        assert sorted(lines[lines >= 0]) == list(range(steps * copies))
        for number, rows in enumerate(lines):
            batch, weight = tensors(take(agent.gather(experience, lines), number))
            real, found = rows >= 0, agent.network.encoder(batch.observation)
            torch.testing.assert_close(found[real], features[0].flatten(0, 1)[rows[real]])
            np.testing.assert_allclose(weight, real / real.sum(), rtol=1e-6)


@pytest.mark.parametrize("name", ["ppo", "ppo_continuous"])
@pytest.mark.parametrize("kind", ["gru", "lstm"])
def test_the_first_minibatch_of_a_rollout_has_a_ratio_of_one(name, kind):
    chosen = remembering(kind, rollout_steps=4, batch_size=9, normalize_observations=False)
    graph = build(name, Medley, agent=chosen | {"clip_range": 1e-5})
    collect(graph, 4)
    first, second, *_ = graph.agent.learn(0, Signals())
    assert first["clip_fraction"] == 0 and second["clip_fraction"] > 0.5


@settings(max_examples=20)
@given(**ANY_MIX, n_step=st.integers(1, 4))
def test_replayed_windows_give_the_plain_features_n_steps_on(
    kind, episodes, copies, window, n_step
):
    steps = 16
    graph = build(
        "dqn",
        Endings,
        agent=remembering(kind, sequence_length=window, n_step=n_step, batch_size=6 * window),
        environment={"episodes": episodes, "num_envs": copies},
        memory={"capacity": 100},
    )
    agent, history = graph.agent, collect(graph, steps)
    now, following = plain_features(agent.network.encoder, history)
    places = {
        seen.item(): (time, copy)
        for time, step in enumerate(history)
        for copy, seen in enumerate(step.observation["observation"])
    }

    batch, _ = tensors(take(agent._arguments(agent.memory.draw(1, agent.draws)), 0))
    found, found_next = map(agent.network.encoder, (batch.observation, batch.next_observation))
    assert batch.weight.count_nonzero() >= agent.draws
    for row in batch.weight.nonzero()[:, 0]:
        time, copy = places[batch.observation["observation"][row].item()]
        ends = [t for t in range(time, steps) if history[t].terminated[copy]]
        ends += [t for t in range(time, steps) if history[t].truncated[copy]]
        last = min(time + n_step - 1, steps - 1, *ends)
        torch.testing.assert_close(found[row], now[time, copy])
        torch.testing.assert_close(found_next[row], following[last, copy])
