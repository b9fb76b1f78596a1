"""Feature acquisition on two UCI data sets with Turney's prices, beside logistic regression.

`python -m benchmarks.acquisition FOLDER`, where FOLDER holds heart/ and thyroid/ as UCI has them.
"""

import re
import tempfile
from argparse import ArgumentParser
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rlexp
from rlexp.domains.acquisition.datasets import Terms, split

FOLDS = 5


def listing(path: Path) -> dict[str, list[str]]:
    """Lines like `chol: 7.27, 5.17`."""
    lines = re.findall(r"^(\w+):(.*)", path.read_text(), re.M)
    return {name: [part.strip(" \t.") for part in rest.split(",")] for name, rest in lines}


def thyroid(data: Path, into: Path) -> list[str]:
    """Write its price file, and give the overrides that train on it."""
    prices = [[name, cost, ""] for name, (cost,) in listing(data / "ann-thyroid.cost").items()]
    prices.append(["FTI", "0", "TT4|T4U"])
    table = pd.DataFrame(prices, columns=["feature", "cost", "requires"])
    table.to_csv(into / "thyroid_prices.csv", index=False)
    return [
        f"environment.path={data / 'ann-train.data'}",
        f"environment.test_path={data / 'ann-test.data'}",
        f"environment.columns=[{','.join(table['feature'])},class]",
        f"environment.costs={into / 'thyroid_prices.csv'}",
    ]


def heart(data: Path, into: Path) -> list[str]:
    costs, groups = listing(data / "heart-disease.expense"), listing(data / "heart-disease.group")
    prices = [[name, a, groups.get(name, [""])[0], b] for name, (a, b) in costs.items()]
    table = pd.DataFrame(prices, columns=["feature", "cost", "group", "discounted"])
    table.to_csv(into / "heart_prices.csv", index=False)
    rows = pd.read_csv(data / "processed.cleveland.data", names=[*costs, "ill"], na_values="?")
    rows.assign(ill=np.sign(rows["ill"])).to_csv(into / "heart.csv", index=False)
    return [
        f"environment.path={into / 'heart.csv'}",
        f"environment.costs={into / 'heart_prices.csv'}",
    ]


def logistic_regression(table: Path, seed: int) -> float:
    """Cross-validated on the same folds, with all features and the validation rows too."""
    rows = pd.read_csv(table).to_numpy()
    values, labels, right = rows[:, :-1], rows[:, -1].astype(int), []
    for fold in range(FOLDS):
        *seen, test = split(labels, Terms(fold=fold, split_seed=seed), with_test=True)
        model = make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression())
        model.fit(values[np.concatenate(seen)], labels[np.concatenate(seen)])
        right.append(model.score(values[test], labels[test]))
    return float(np.mean(right))


def scores(overrides: list[str], seed: int) -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder:
        own = [f"seed={seed}", f"environment.split_seed={seed}", f"hydra.run.dir={folder}"]
        test = rlexp.train("acquisition_table", [*overrides, *own, "threads=1"], quiet=True).test
    return np.array([test["accuracy"], test["cost"]])


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="FOLDER")
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1001, 1002, 1003])
    parser.add_argument("--only", choices=["thyroid", "heart"])
    options = parser.parse_intermixed_args()
    data = options.data.absolute()
    with tempfile.TemporaryDirectory() as scratch:
        into = Path(scratch)
        for seed in options.seeds if options.only != "heart" else ():
            accuracy, cost = scores([*thyroid(data / "thyroid", into), *options.overrides], seed)
            print(f"thyroid, seed {seed}: {accuracy:.2%} at {cost:.1f}", flush=True)
        for seed in options.seeds if options.only != "thyroid" else ():
            task = [*heart(data / "heart", into), *options.overrides]
            folds = [scores([*task, f"environment.fold={fold}"], seed) for fold in range(FOLDS)]
            (accuracy, cost), peer = (
                np.mean(folds, 0),
                logistic_regression(into / "heart.csv", seed),
            )
            print(
                f"heart, seed {seed}: {accuracy:.1%} at {cost:.0f}; logistic regression {peer:.1%}",
                flush=True,
            )


if __name__ == "__main__":
    main()
