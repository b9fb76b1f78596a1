"""Estimates with stratified bootstrap intervals, after Agarwal et al. (2021), "Deep Reinforcement
Learning at the Edge of the Statistical Precipice".

A resample is a row of weights, one for each run, so the scores are sorted only once. `strata` names
each run's task: runs are redrawn within their task, and each task weighs the same.
"""

from typing import Any, NamedTuple

import numpy as np

from rlexp.core.trees import Array

RESAMPLES = 2000
CONFIDENCE = 0.95


class Estimate(NamedTuple):
    """Numbers, or arrays of them. The ends are NaN if a task has only one run."""

    value: Any
    low: Any
    high: Any


def iqm(scores: Array, strata: Array) -> Estimate:
    """The interquartile mean: that of the runs left when the best and worst quarter are cut."""
    scores, strata = _sorted(scores, strata)
    count, cut = len(scores), len(scores) // 4
    kept = np.diff(_running_total(_weights(strata)).clip(cut, count - cut))
    return _estimate(_weighted_mean(kept, scores), strata)


def mean(values: Array, strata: Array) -> Estimate:
    """`values` has a row for each run, such as its learning curve."""
    return _estimate(_weighted_mean(_weights(strata), values), strata)


def balanced_mean(scores: Array, strata: Array) -> float:
    return float(_weighted_mean(_shares(strata)[np.newaxis], scores)[0])


def profile(scores: Array, strata: Array, thresholds: Array) -> Estimate:
    """The share of runs that score above each threshold."""
    scores, strata = _sorted(scores, strata)
    total = _running_total(_weights(strata))
    at_most = total[:, np.searchsorted(scores, thresholds, "right")]
    return _estimate(1 - at_most / total[:, -1:], strata)


def improvement(ours: Array, our_strata: Array, theirs: Array, their_strata: Array) -> Estimate:
    """The chance that a run of ours beats one of theirs on a random task. A tie counts half."""
    rng = np.random.default_rng(0)
    chances = []
    for task in np.unique(our_strata):
        x, y = np.sort(ours[our_strata == task]), np.sort(theirs[their_strata == task])
        total = _running_total(_draws(len(y), rng))
        beaten = sum(total[:, np.searchsorted(y, x, side)] for side in ("left", "right")) / 2
        chances.append((_draws(len(x), rng) * beaten).sum(axis=1) / (len(x) * len(y)))
    return _estimate(np.mean(chances, axis=0), our_strata, their_strata)


def fewest(strata: Array) -> int:
    """The runs of the task that has fewest."""
    return int(np.unique(strata, return_counts=True)[1].min())


def _sorted(scores: Array, strata: Array) -> tuple[Array, Array]:
    order = np.lexsort((strata, scores))
    return scores[order], strata[order]


def _draws(count: int, rng: np.random.Generator) -> Array:
    """How often each run is drawn in each resample. The first row is the sample itself."""
    draws = rng.multinomial(count, np.full(count, 1 / count), 1 + RESAMPLES)
    draws[0] = 1
    return draws


def _shares(strata: Array) -> Array:
    """Each run's weight, which is 1 if all tasks have as many runs."""
    _, tasks, counts = np.unique(strata, return_inverse=True, return_counts=True)
    return counts.mean() / counts[tasks]


def _weights(strata: Array) -> Array:
    rng = np.random.default_rng(0)
    weights = np.empty((1 + RESAMPLES, len(strata)))
    for task, count in zip(*np.unique(strata, return_counts=True), strict=True):
        weights[:, strata == task] = _draws(count, rng)
    return weights * _shares(strata)


def _running_total(weights: Array) -> Array:
    return np.cumulative_sum(weights, axis=1, include_initial=True)


def _weighted_mean(weights: Array, values: Array) -> Array:
    # From the median, so that equal scores give exactly that score, and their groups tie.
    origin = np.median(values, axis=0)
    return origin + weights @ (values - origin) / weights[0].sum()


def _estimate(resampled: Array, *strata: Array) -> Estimate:
    value = resampled[0]
    if min(map(fewest, strata)) < 2:
        return Estimate(value, value * np.nan, value * np.nan)
    tail = round(RESAMPLES * (1 - CONFIDENCE) / 2)
    ordered = np.sort(resampled[1:], axis=0)
    return Estimate(value, ordered[tail - 1], ordered[-tail])
