"""Write an input for a command in the working folder: `KIND COUNT`."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

FEATURES, GROUPS = 20, 5


def cities(count: int, rng: np.random.Generator) -> None:
    pd.DataFrame(rng.random((count, 2)), columns=["x", "y"]).to_csv("cities.csv", index=False)


def patients(count: int, rng: np.random.Generator) -> None:
    table = pd.DataFrame(rng.normal(size=(count, FEATURES)).round(3)).add_prefix("test_")
    table["diagnosis"] = np.where(table.iloc[:, :3].sum(axis=1) > 0, "ill", "well")
    table.to_csv("patients.csv", index=False)


def runs(count: int, _rng: np.random.Generator) -> None:
    from benchmarks.report import write_sweep  # it imports torch

    write_sweep(Path("runs"), 1, GROUPS, count // GROUPS)


if __name__ == "__main__":
    kind, count = sys.argv[1:]
    write = {"cities": cities, "patients": patients, "runs": runs}[kind]
    write(int(count), np.random.default_rng(0))
