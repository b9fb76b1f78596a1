"""Writes rliable.json: some scores, and what the rliable package makes of them.

rliable 1.2 cannot be imported beside pandas 3, so run this in an environment of its own:

    pip install rliable==1.2.0 "pandas<3" && python tests/reports/ask_rliable.py
"""

import json
from pathlib import Path

import numpy as np
from rliable import library, metrics

RESAMPLES = 5000
SHAPES = {"one task": (10, 1), "three tasks": (5, 3), "many tasks, with ties": (7, 8)}


def estimate(scores, statistic):
    def as_array(*arguments):
        return np.atleast_1d(statistic(*arguments))

    values, ends = library.get_interval_estimates({"": scores}, as_array, reps=RESAMPLES)
    return np.vstack([values[""], ends[""]]).round(9).tolist()


def case(name, shape, rng):
    difficulty = rng.uniform(0, 2, shape[1])
    x, y = (difficulty + rng.lognormal(shift, 0.6, shape) for shift in (0.3, 0))
    x, y = (scores.round(0 if "ties" in name else 3) for scores in (x, y))
    thresholds = np.array([1, 2, 2.5, 3, 4])
    shares, ends = library.create_performance_profile({"": x}, thresholds, reps=RESAMPLES)
    return {
        "x": x.tolist(),
        "y": y.tolist(),
        "thresholds": thresholds.tolist(),
        "iqm": estimate(x, metrics.aggregate_iqm),
        "mean": estimate(x, metrics.aggregate_mean),
        "improvement": estimate((x, y), metrics.probability_of_improvement),
        "profile": np.vstack([shares[""], ends[""]]).round(9).tolist(),
    }


if __name__ == "__main__":
    np.random.seed(0)
    rng = np.random.default_rng(0)
    lines = [f'"{name}": {json.dumps(case(name, shape, rng))}' for name, shape in SHAPES.items()]
    Path(__file__).with_name("rliable.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
