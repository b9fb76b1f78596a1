"""Accuracy against cost: a sweep's policies, beside fixed sets of tests and decision trees."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rlexp.core.errors import RlexpError
from rlexp.core.trees import Array
from rlexp.domains.acquisition.datasets import Dataset, Rows
from rlexp.domains.acquisition.networks import consult
from rlexp.domains.acquisition.pictures import accuracy_against_cost
from rlexp.domains.acquisition.shop import Shop
from rlexp.environments.extras import import_extra
from rlexp.experiment.composing import amend
from rlexp.experiment.files import replacing
from rlexp.experiment.folder import RunFolder
from rlexp.experiment.policies import load_policy
from rlexp.networks.policy import Policy

_LEVERS = "environment.cost_weight", "environment.budget"
_PURPOSE = "Cannot draw accuracy against cost"
_MOST_TESTS, _DEEPEST_TREE = 15, 8
_ROWS_FITTED, _ROWS_COMPARED = 20_000, 1000
Point = tuple[str, str, float, float]


def write_frontier(runs: pd.DataFrame, beside: Path, format: str) -> list[Path]:
    """A figure and its table, in the folder of a report."""
    points = frontier(runs)
    contents = {"csv": points.to_csv(index=False).encode()}
    contents[format] = accuracy_against_cost(points, format)
    for suffix, content in contents.items():
        with replacing(beside / f"accuracy_against_cost.{suffix}") as file:
            file.write(content)
    return [beside / f"accuracy_against_cost.{suffix}" for suffix in contents]


def frontier(runs: pd.DataFrame) -> pd.DataFrame:
    """Each method's mean cost and accuracy on the test rows, for the runs that `load_runs` gives.

    Seeds and folds are averaged. For the baselines, each fold is that of its most lavish run.
    """
    runs = runs[runs["status"] == "finished"].sort_values("test/cost", ascending=False)
    differing = [key for key in runs if key.startswith("environment.") and key not in _LEVERS]
    splits = ["environment.fold", "environment.split_seed"]
    if others := [key for key in differing if key not in (*splits, "environment.num_envs")]:
        raise RlexpError(f"{_PURPOSE}: the runs differ in {others[0]}.")
    setting = _described(runs, [key for key in runs if key in _LEVERS or key.startswith("agent.")])
    columns = setting, runs["test/cost"], runs["test/accuracy"]
    points: list[Point] = [("rlexp", *point) for point in zip(*columns, strict=True)]
    for folder in runs["folder"][~_described(runs, [k for k in splits if k in runs]).duplicated()]:
        environment = amend(RunFolder(folder).read_config(), []).environment.build()
        environment.meet(policy := load_policy(folder))
        points += [*fixed_sets(environment.facts, policy), *trees(environment.facts)]
    table = pd.DataFrame(points, columns=["method", "setting", "cost", "accuracy"])
    return table.groupby(["method", "setting"], sort=False, as_index=False).mean()


def _described(runs: pd.DataFrame, keys: list[str]) -> pd.Series:
    return runs.apply(lambda run: " ".join(f"{key}={run[key]}" for key in keys), axis=1)


def fixed_sets(data: Dataset, policy: Policy) -> Iterator[Point]:
    """Every row gets the same tests. They are added one by one: next is the one that gains the
    policy's classifier most for its price on the validation rows.
    """
    shop, chosen = data.shop, []
    values, labels = (
        data.validation.values[:_ROWS_COMPARED],
        data.validation.labels[:_ROWS_COMPARED],
    )

    def fit(tests: list[int]) -> float:
        bought = np.tile(np.isin(np.arange(shop.stop), tests), (len(values), 1))
        log_probs = consult(policy, shop.observe(values, bought, np.zeros(len(values))))
        return float(log_probs[np.arange(len(labels)), labels].mean())

    def worth(tests: list[int]) -> float:
        return (fit(tests) - so_far) / max(shop.total(tests) - shop.total(chosen), 1e-9)

    while len(chosen) < min(shop.stop, _MOST_TESTS):
        so_far = fit(chosen)
        others = (test for test in range(shop.stop) if test not in chosen)
        chosen = max((shop.with_needs([*chosen, test]) for test in others), key=worth)
        accuracy = _best_classifier_accuracy(data, np.isin(shop.test_of, chosen))
        yield "best fixed set", f"{len(chosen)} tests", shop.total(chosen), accuracy


def _best_classifier_accuracy(data: Dataset, columns: Array) -> float:
    """Of logistic regression and boosted trees, the one that the validation rows prefer."""
    models = (
        import_extra("sklearn.linear_model", _PURPOSE).LogisticRegression(max_iter=1000),
        import_extra("sklearn.ensemble", _PURPOSE).HistGradientBoostingClassifier(
            max_iter=50, max_leaf_nodes=15, l2_regularization=1, early_stopping=False
        ),
    )

    def accuracy(model: Any, rows: Rows) -> float:
        return float(model.score(_one_hot(rows.values, data.shop, columns)[0], rows.labels))

    for model in models:
        inputs, _ = _one_hot(data.training.values[:_ROWS_FITTED], data.shop, columns)
        model.fit(inputs, data.training.labels[:_ROWS_FITTED])
    return accuracy(max(models, key=lambda model: accuracy(model, data.validation)), data.test)


def trees(data: Dataset) -> Iterator[Point]:
    """A tree of each depth, with each row paying for the tests along its own path."""
    shop, every = data.shop, np.ones(len(data.shop.columns), bool)
    inputs, owners = _one_hot(data.training.values[:_ROWS_FITTED], shop, every)
    tested, _ = _one_hot(data.test.values, shop, every)
    for depth in range(1, _DEEPEST_TREE + 1):
        tree = import_extra("sklearn.tree", _PURPOSE).DecisionTreeClassifier(
            max_depth=depth, random_state=0
        )
        tree.fit(inputs, data.training.labels[:_ROWS_FITTED])
        _, examples, counts = np.unique(tree.apply(tested), return_index=True, return_counts=True)
        paths = (path.indices[:-1] for path in tree.decision_path(tested[examples]))
        tests = (shop.test_of[owners[tree.tree_.feature[nodes]]].tolist() for nodes in paths)
        cost = np.average([shop.total(shop.with_needs(each)) for each in tests], weights=counts)
        yield "decision tree", f"depth {depth}", float(cost), tree.score(tested, data.test.labels)


def _one_hot(values: Array, shop: Shop, wanted: Array) -> tuple[Array, Array]:
    """The wanted columns, with a missing number as the median, and the column behind each."""
    blocks = {
        place: np.nan_to_num(values[:, place, None])
        if column.categories is None
        else values[:, place, None] == np.arange(len(column.categories) + 1)
        for place, column in enumerate(shop.columns)
        if wanted[place]
    }
    owners = np.repeat(list(blocks), [block.shape[1] for block in blocks.values()])
    return np.hstack(list(blocks.values())), owners
