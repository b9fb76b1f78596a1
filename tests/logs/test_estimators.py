from dataclasses import replace

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete, MultiDiscrete
from pytest import approx
from scipy.stats import truncnorm

from rlexp.core.actions import ContinuousActions, DiscreteActions
from rlexp.core.context import Context
from rlexp.core.spaces import Spaces
from rlexp.core.steps import Transition
from rlexp.core.streams import Purpose
from rlexp.logs import estimators
from rlexp.logs.dataset import DatasetMemory
from rlexp.logs.episodes import Logs
from rlexp.logs.held_out import HeldOut
from rlexp.logs.models import Models
from rlexp.logs.noise import noise_for
from tests.support.logs import Corridor

# An episode of two steps and one of one, and a model that is simply wrong.
LENGTHS, REWARD, RATIO = np.array([2, 1]), np.array([1.0, 2, 4]), np.array([2, 0.5, 3])
LOGGED, OWN = np.array([3.0, 1, 2]), np.array([2.0, 4, 1])


def test_the_estimates_of_a_steps_reward():
    assert estimators.inverse_propensity(REWARD, RATIO, LENGTHS).value == approx((2 + 1 + 12) / 3)
    assert estimators.direct_method(OWN, LENGTHS).value == approx(7 / 3)
    robust = estimators.doubly_robust(REWARD, RATIO, LOGGED, OWN, LENGTHS)
    assert robust.value == approx(((2 - 4) + (4 + 0.5) + (1 + 6)) / 3)


def test_the_estimates_of_a_return():
    first = 2 + 2 * (1 + 0.5 * (4 + 0.5 * (2 - 1)) - 3)
    robust = estimators.sequential_doubly_robust(REWARD, RATIO, LOGGED, OWN, LENGTHS, 0.5)
    assert robust.value == approx((first + 7) / 2) == 4.75
    weighted = estimators.weighted_importance_sampling(REWARD, RATIO, LENGTHS, 0.5)
    assert weighted.value == approx((1 * (1 + 0.5 * 2) + 3 * 4) / (1 + 3))
    assert estimators.effective_size(weighted.weights) == approx(16 / 10)
    assert estimators.first_values(OWN, LENGTHS).value == 1.5


def test_fitted_q_evaluation_of_a_table():
    """From state 0, action 1 pays 1 or 3 and leads to state 0 or 1. There it pays 4 and ends."""
    before, action, after = np.array([[0, 0, 1, 0, 1], [1, 1, 1, 0, 0], [0, 1, 1, 1, 0]])[..., None]
    reward, ended = np.array([1, 3, 4, 10, 0]), np.array([0, 0, 1, 0, 0], bool)
    raw = Transition({"observation": before}, action, reward, ended, ended, {"observation": after})
    logs = Logs.checked("", Spaces(Discrete(2), Discrete(2)), raw, np.array([3, 2]), None, str)
    models = Models(logs, 0.5, np.random.default_rng(0))
    values = models.fit(lambda seen: np.ones_like(seen["observation"]))
    worth = models.worth(logs.steps.observation, logs.steps.action, values)
    assert worth.reward == approx([2, 2, 4, 10, 0])
    assert worth.q == approx([4, 4, 4, 10 + 0.5 * 4, 0.5 * 4], rel=1e-5)  # q = 2 + (q + 4) / 4


def test_a_model_moves_a_new_state_as_its_neighbours_moved():
    """Each step goes 1 to the right and pays its place. With denormals flushed, as in a run, the
    zeros among the actions would crash the search for neighbours.
    """
    rng = np.random.default_rng(0)
    places, action = rng.uniform(0, 4, (2000, 1)), rng.integers(2, size=(2000, 1))
    seen, then, ended = {"observation": places}, {"observation": places + 1}, places[:, 0] > 3
    raw = Transition(seen, action, places[:, 0], ended, ended, then)
    logs = Logs.checked(
        "", Spaces(Box(0, 5, (1,)), Discrete(2)), raw, np.ones(2000, int), None, str
    )
    torch.set_flush_denormal(True)
    try:
        models = Models(logs, 0.5, rng)
    finally:
        torch.set_flush_denormal(False)
    values = models.fit(lambda seen: np.zeros(seen["observation"].shape, int))
    worth = models.worth({"observation": np.array([[1.5]])}, np.array([[1]]), values)
    assert worth.q == approx([1.5 + 2.5 / 2 + 3.5 / 4], abs=0.03)


def test_weights_that_vanish_or_would_overflow():
    none = estimators.weighted_importance_sampling(REWARD, np.array([2.0, 0, 0]), LENGTHS, 1)
    assert np.isnan([none.value, *none.interval(np.random.default_rng(0))]).all()
    assert estimators.effective_size(none.weights) == 0
    weights = estimators.episode_weights(np.full(4001, 2.0), np.array([2000, 2001]))
    assert weights == approx([0.5, 1])


def held_out(logs, share=0.5, seed=0):
    memory = DatasetMemory(
        DatasetMemory.Settings(held_out=share), Context(logs.spaces, 1, seed), logs
    )
    return HeldOut(memory, Corridor.gamma, seed)


def test_every_estimator_finds_the_known_value():
    found = held_out(Corridor.logs(8000, np.random.default_rng(0))).estimate(
        Corridor, Purpose.FINAL_TEST
    )
    for name in "ips", "dm", "dr":
        assert found[name] == approx(Corridor.step_reward, abs=0.03), name
    for name in "sdr", "wis", "fqe":
        assert found[name] == approx(Corridor.value, abs=0.1), name
    assert found["logged_value"] < Corridor.value - 0.5
    assert found["ess_episodes"] == approx(2000 * 0.6 * 0.52 * 0.56, rel=0.15)


def test_after_a_time_limit_the_policys_value_stands_in():
    """Every step pays 1 for ever, but the logs stop after three."""
    logs = Corridor.logs(200, np.random.default_rng(0))
    room = {"observation": logs.steps.observation["observation"] % 2}
    then = {"observation": logs.steps.next_observation["observation"] % 2}
    ends = logs.steps.terminated
    steps = Transition(room, logs.steps.action, np.ones(600), ends & False, ends, then, {})
    found = held_out(replace(logs, steps=steps)).estimate(Corridor, Purpose.SELECTION)
    assert [found[name] for name in ("fqe", "sdr", "wis")] == approx([10, 10, 10], rel=1e-3)
    assert found["logged_value"] == approx(2.71)


def test_without_probabilities_those_that_need_them_are_left_out(caplog):
    logs = replace(Corridor.logs(40, np.random.default_rng(0)), probability=None)
    tests = held_out(logs)
    found = [tests.estimate(Corridor, Purpose.SELECTION) for _ in range(2)]
    assert found[0] == found[1]
    assert {name.split("/")[0] for name in found[0] if "logged" not in name} == {"fqe", "dm"}
    assert caplog.text.count("leave out ips, dr, sdr, wis, since the logs lack") == 1


def test_the_unbiased_estimators_intervals_cover_the_known_value_whatever_the_model():
    rng, covered = np.random.default_rng(1), []
    for _ in range(200):
        logs = Corridor.logs(200, rng)
        steps, lengths = logs.steps, logs.lengths
        agrees = (steps.action == Corridor.choose(steps.observation))[:, 0]
        seen = steps.reward, agrees / logs.probability
        model = np.where(agrees, 0.3, 2), np.full(len(logs), 0.3)
        cases = [
            (estimators.inverse_propensity(*seen, lengths), Corridor.step_reward),
            (estimators.doubly_robust(*seen, *model, lengths), Corridor.step_reward),
            (estimators.sequential_doubly_robust(*seen, *model, lengths, 0.9), Corridor.value),
        ]
        covered.append([np.searchsorted(each.interval(rng), truth) == 1 for each, truth in cases])
    shares = np.mean(covered, 0)
    print(shares)
    assert ((shares >= 0.9) & (shares <= 0.99)).all(), shares


@pytest.mark.full
def test_the_intervals_that_a_run_reports_cover_it_too():
    rng, covered = np.random.default_rng(2), []
    truths = {"ips": Corridor.step_reward, "dr": Corridor.step_reward, "sdr": Corridor.value}
    for seed in range(200):
        found = held_out(Corridor.logs(800, rng), seed=seed).estimate(Corridor, Purpose.FINAL_TEST)
        covered.append([found[f"{k}/low"] <= v <= found[f"{k}/high"] for k, v in truths.items()])
    shares = np.mean(covered, 0)
    print(shares)
    assert ((shares >= 0.9) & (shares <= 0.99)).all(), shares


def test_random_choices_come_as_often_as_their_probabilities_say():
    noise = noise_for(DiscreteActions(MultiDiscrete([2, 3])), 0.4)
    best, mask = np.tile([1, 2], (20_000, 1)), np.tile([True, True, False, True, True], (20_000, 1))
    drawn = noise.sample(best, mask, np.random.default_rng(0))
    actions, counts = np.unique(drawn, axis=0, return_counts=True)
    assert actions.tolist() == [[0, 1], [0, 2], [1, 1], [1, 2]]
    assert noise.probability(actions, best[:4], mask[:4]) == approx([0.1, 0.1, 0.1, 0.7])
    assert counts / 20_000 == approx([0.1, 0.1, 0.1, 0.7], abs=0.01)


def test_continuous_noise_has_its_density_in_the_environments_units():
    noise = noise_for(ContinuousActions(Box(0, 10, (1,))), 0.5)
    best = np.full((20_000, 1), 0.8)
    drawn = noise.sample(best, None, np.random.default_rng(0))
    law, amounts = truncnorm(-9 / 2.5, 1 / 2.5, 9, 2.5), 5 + 5 * drawn[:, 0]
    assert noise.probability(drawn, best, None) == approx(law.pdf(amounts), rel=1e-4)
    assert (amounts.mean(), amounts.std()) == approx((law.mean(), law.std()), abs=0.04)
