import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rlexp.reports import statistics
from rlexp.reports.verdicts import FEWEST_RUNS

RLIABLE = json.loads(Path(__file__).with_name("rliable.json").read_text())
scores = st.lists(st.integers(-20, 20), min_size=2, max_size=30).map(lambda s: np.array(s, float))


def one_task(values):
    return np.array(values, float), np.zeros(len(values))


def by_task(matrix):
    return np.ravel(matrix), np.tile(np.arange(len(matrix[0])), len(matrix))


@pytest.mark.parametrize("name", ["iqm", "mean", "improvement", "profile"])
@pytest.mark.parametrize("case", RLIABLE.values(), ids=RLIABLE)
def test_estimates_agree_with_rliable(case, name):
    more = {"improvement": by_task(case["y"]), "profile": [np.array(case["thresholds"])]}
    ours = getattr(statistics, name)(*by_task(case["x"]), *more.get(name, ()))
    value, low, high = np.squeeze(case[name])
    assert ours.value == pytest.approx(value, abs=1e-8)
    # An end's noise is about 2% of the width. But a profile moves in steps of one run, and the
    # IQM of whole numbers in steps of two, so there it may land on the next step.
    whole = np.array_equal(case["x"], np.round(case["x"]))
    step = {"profile": 1, "iqm": 2 * whole}.get(name, 0) / np.size(case["x"])
    noise = 1.001 * step or 0.06 * (high - low)
    assert [ours.low, ours.high] == pytest.approx(np.array([low, high]), abs=noise)


@given(scores)
def test_iqm_is_the_mean_of_the_middle_half(values):
    cut = len(values) // 4
    middle = sorted(values)[cut : len(values) - cut]
    estimate = statistics.iqm(*one_task(values))
    assert estimate.value == pytest.approx(np.mean(middle))
    assert values.min() - 1e-9 <= estimate.low <= estimate.high <= values.max() + 1e-9
    assert estimate == statistics.iqm(*one_task(values[::-1]))


@given(scores, scores)
def test_improvement_counts_all_pairs(ours, theirs):
    wins = np.mean([(x > y) + (x == y) / 2 for x in ours for y in theirs])
    assert statistics.improvement(*one_task(ours), *one_task(theirs)).value == pytest.approx(wins)


def test_runs_are_redrawn_within_their_task():
    values, tasks = np.array([0.0, 0, 0, 10, 10, 10]), np.repeat(["a", "b"], 3)
    assert statistics.iqm(values, tasks) == (5, 5, 5)


def test_a_task_with_more_seeds_weighs_no_more():
    values, tasks = np.array([0.0] * 6 + [10] * 2), np.array(["a"] * 6 + ["b"] * 2)
    assert statistics.iqm(values, tasks).value == pytest.approx(5)
    assert statistics.balanced_mean(values, tasks) == 5
    assert statistics.profile(values, tasks, np.array([1])).value == pytest.approx([0.5])


@pytest.mark.full
def test_equal_groups_seldom_get_intervals_that_do_not_overlap():
    def false_alarms(seeds):
        pairs = np.random.default_rng(0).normal(size=(1000, 2, seeds))
        estimates = [[statistics.iqm(*one_task(each)) for each in pair] for pair in pairs]
        return np.mean([x.low > y.high or y.low > x.high for x, y in estimates])

    assert false_alarms(FEWEST_RUNS) < 0.05 < false_alarms(3)


def test_one_seed_has_no_interval():
    value, low, high = statistics.iqm(*one_task([3]))
    assert value == 3
    assert np.isnan([low, high]).all()
