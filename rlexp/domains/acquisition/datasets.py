"""From a user's table and prices to scaled rows, split for training, validation and testing."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal
from zlib import crc32

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field

from rlexp.core.cells import Decimal, key
from rlexp.core.errors import RlexpError
from rlexp.core.settings import Count, Settings, setting
from rlexp.core.streams import random_stream
from rlexp.core.tables import GAPS, Table
from rlexp.core.trees import Array
from rlexp.core.wording import counted, listed
from rlexp.domains.acquisition.columns import Column
from rlexp.domains.acquisition.prices import Offer, no_column, read_prices
from rlexp.domains.acquisition.shop import Shop

log = logging.getLogger(__name__)
Name = Annotated[
    str, BeforeValidator(lambda name: str(name) if isinstance(name, int | float) else name)
]
Price = Annotated[float, Field(ge=0)]
_FEWEST_ROWS, _MOST_CLASSES, _MOST_FEATURES = 10, 100, 1000
_TESTS_IN_A_FULL_ORDER = 20
_FEWEST_VALUES_OF_A_NUMBER = 6
_ID = re.compile(r"(.*[ _.])?id|index|unnamed: 0")


class Terms(Settings):
    """How a labelled table becomes a problem."""

    costs: Annotated[Price | str, Field(union_mode="left_to_right")] = setting(
        1.0, "a file of prices, or one price for all features"
    )
    cost_weight: Price | None = setting(
        None, "the log-probability that one unit of money is worth; by default it suits the prices"
    )
    budget: Price | None = setting(None, "the most that may be spent on one row")
    class_weights: Literal["balanced"] | dict[Name, Annotated[float, Field(gt=0)]] | None = setting(
        None, "how much each class's rows count: balanced, or {class: weight}"
    )
    folds: Count = setting(5, "one row in this many is a test row", gt=1, le=1000)
    fold: Count = setting(0, "which one, from 0; sweep it to cross-validate", ge=0)
    validation_share: float = setting(0.15, "of the other rows; they choose best.pt", gt=0, lt=1)
    split_seed: Count = setting(0, "picks the split; the run's seed does not", ge=0)


@dataclass(frozen=True)
class Source:
    table: Table
    label: str
    test_table: Table | None = None
    parts: Sequence[Array] | None = None  # training, validation and test rows, if they are given
    ignored: Sequence[str] = ()
    categorical: Sequence[str] = ()
    gaps: Sequence[str] = GAPS
    decimal: Decimal | None = None  # if the user has said


@dataclass(frozen=True)
class Rows:
    values: Array  # on the networks' scale, with NaN for what is missing
    labels: Array

    def __len__(self) -> int:
        return len(self.labels)


@dataclass(frozen=True)
class Dataset:
    shop: Shop
    training: Rows
    validation: Rows
    test: Rows

    @cached_property
    def checksum(self) -> int:
        checksum = crc32(self.shop.model_dump_json().encode())
        for rows in self.training, self.validation, self.test:
            checksum = crc32(rows.labels.data, crc32(rows.values.data, checksum))
        return checksum


def prepare(source: Source, terms: Terms) -> Dataset:
    table = _labelled(source.table, source.label)
    test_table = source.test_table and _labelled(source.test_table, source.label)
    tables = [table, *([test_table] if test_table else [])]
    classes, labels = _classes(pd.concat([each.frame[source.label] for each in tables]), table.path)
    labels, test_labels = labels[: len(table.frame)], labels[len(table.frame) :]
    training, validation, test = source.parts or split(labels, terms, with_test=not test_table)

    features = [name for name in table.frame if name not in (source.label, *source.ignored)]
    offers = _offers(features, terms, source)
    columns = [
        _fit(table, name, training, labels, name in source.categorical)
        for offer in offers
        for name in offer.columns
    ]
    shares = np.bincount(labels[training], minlength=len(classes)) / len(training)
    if idle := [column.name for column in columns if column.is_idle]:
        log.warning(
            f"Nothing can be learned from {listed(idle)}, where no value recurs or none varies."
        )
    _check_classes(classes, labels, test_labels)
    weights = _class_weights(terms.class_weights, classes, shares)
    shop = Shop(
        columns=columns,
        offers=offers,
        classes=classes,
        class_weights=weights.tolist(),
        cost_weight=_cost_weight(terms.cost_weight, offers, shares * weights),
        budget=terms.budget,
        header=list(table.frame),
        label=source.label,
        gaps=list(source.gaps),
        decimal=table.decimal,
    )
    values = scale(table, shop, is_new=False)
    parts = [Rows(values[rows], labels[rows]) for rows in (training, validation, test)]
    if test_table:
        parts[2] = Rows(scale(test_table, shop), test_labels)
    return Dataset(shop, *parts)


def scale(table: Table, shop: Shop, is_new: bool = True) -> Array:
    """The shop's columns of any table that has them."""
    values = np.empty((len(table.frame), len(shop.columns)), np.float32)
    named = {key(name): name for name in table.frame}
    if absent := [column.name for column in shop.columns if key(column.name) not in named]:
        raise RlexpError(
            f"{table.path} lacks {listed(absent)}. A column may be empty, but not absent."
        )
    for place, column in enumerate(shop.columns):
        name = named[key(column.name)]
        if column.categories is None:
            values[:, place] = column.scale(_numbers(table, name))
            continue
        values[:, place] = column.scale(table.frame[name])
        unknown = table.frame[name][values[:, place] == len(column.categories)].unique()
        if is_new and column.categories and len(unknown):
            log.warning(
                f"{table.path}: training met {listed([*map(str, unknown)])} seldom or never as "
                f"{name}, which it knows as {listed(column.categories)}."
            )
    return values


def with_names(table: Table, *headers: Sequence[str]) -> Table:
    """A table without a header takes one of these that fits its width."""
    if table.has_header:
        return table
    width = table.frame.shape[1]
    fitting = [list(header) for header in headers if 0 <= len(header) - width <= table.spare]
    if len({tuple(header[:width]) for header in fitting}) != 1:
        raise RlexpError(
            f"{table.path} has no header, and its {counted(width, 'column')} do not show which is "
            f"which of these {len(headers[0])}: {listed(headers[0])}. Give it a header."
        )
    frame = table.frame.set_axis(fitting[0][:width], axis=1).reindex(columns=fitting[0])
    return replace(table, frame=frame)


def split(labels: Array, terms: Terms, with_test: bool) -> list[Array]:
    """Training, validation and test rows, with each class in like shares and in training."""
    if terms.fold >= terms.folds:
        raise RlexpError(f"environment.fold should be below environment.folds={terms.folds}.")
    shuffled = random_stream(terms.split_seed, "split").permutation(len(labels))
    dealt = shuffled[labels[shuffled].argsort(kind="stable")]
    part = np.zeros(len(labels), int)
    if with_test:
        part[dealt[terms.fold :: terms.folds]] = 2
    rest = dealt[part[dealt] == 0]
    count = max(1, round(len(rest) * terms.validation_share))
    part[rest[((np.arange(count) + 0.5) * len(rest) / count).astype(int)]] = 1
    for label in np.setdiff1d(labels, labels[part == 0]):
        own = np.flatnonzero(labels == label)
        part[own[part[own].argmin()]] = 0
    parts = [shuffled[part[shuffled] == number] for number in range(3)]
    if not all(map(len, parts[: 2 + with_test])):
        raise RlexpError("The table has too few rows of each class to hold any out for testing.")
    return parts


def _labelled(table: Table, label: str) -> Table:
    if not (column := table.find(label)):
        raise RlexpError(f"{table.path} lacks the label {label}.")
    frame = table.frame.rename(columns={column: label})
    if unlabelled := int(frame[label].isna().sum()):
        log.warning(f"{table.path}: leaving out {counted(unlabelled, 'row')} without a {label}.")
        frame = frame[frame[label].notna()]
    if frame.empty:
        raise RlexpError(f"{table.path} has no row with a {label}.")
    return replace(table, frame=frame)


def _classes(cells: pd.Series, path: Path) -> tuple[list[str], Array]:
    """Each under its commonest spelling, and the number of each row's."""
    if cells.dtype.kind == "f":
        cells = cells.map(key)
    spellings = {key(cell): str(cell) for cell in cells.value_counts().index[::-1]}
    if len(cells) < _FEWEST_ROWS:
        raise RlexpError(f"{path} has {counted(len(cells), 'row')}, but {_FEWEST_ROWS} are needed.")
    if not 2 <= len(spellings) <= _MOST_CLASSES:
        raise RlexpError(
            f"The label {cells.name} has {counted(len(spellings), 'value')}, but it should have "
            f"from 2 to {_MOST_CLASSES} classes. Is environment.label right?"
        )
    _note_spellings(cells)
    keys = sorted(spellings)
    numbers = {cell: keys.index(key(cell)) for cell in cells.unique()}
    return [spellings[each] for each in keys], cells.map(numbers).to_numpy(np.int64)


def _check_classes(classes: list[str], labels: Array, test_labels: Array) -> None:
    counts = np.bincount(labels, minlength=len(classes))
    if len(test_labels) and not counts[test_labels].any():
        tested = [classes[label] for label in np.unique(test_labels)]
        raise RlexpError(f"The test table's labels, {listed(tested)}, are not those of training.")
    if rare := [name for name, count in zip(classes, counts, strict=True) if count < 2]:
        log.warning(f"Training has one row or none of the class {listed(rare)}.")


def _offers(features: list[str], terms: Terms, source: Source) -> list[Offer]:
    if not features:
        raise RlexpError(f"{source.table.path} has no column besides its label.")
    if isinstance(terms.costs, str):
        left_out = [source.label, *source.ignored]
        path = Path(terms.costs).expanduser()
        offers = read_prices(path, features, source.decimal, left_out)
    else:
        ids = [name for name in features if _is_an_id(source.table, name) and len(features) > 1]
        if ids:
            log.warning(f"Leaving out {listed(ids)}, as an id. A file of prices would keep it.")
        offers = [Offer(columns=[name], cost=terms.costs) for name in features if name not in ids]
    if not 0 < (count := sum(len(offer.columns) for offer in offers)) <= _MOST_FEATURES:
        raise RlexpError(
            f"There are {count:,} features, but there should be 1 to {_MOST_FEATURES:,}."
        )
    return offers


def _is_an_id(table: Table, name: str) -> bool:
    """It would give away the label of a table that is sorted by it."""
    cells = table.frame[name]
    counts_rows = cells.dtype.kind in "iu" and (cells.diff()[1:] == 1).all()
    return bool(counts_rows or (_ID.fullmatch(key(name)) and cells.is_unique))


def _fit(table: Table, name: str, rows: Array, labels: Array, categorical: bool) -> Column:
    numbers, strays = table.numbers(name)[rows], table.strays(name)[rows].sum()
    numbers = numbers[np.isfinite(numbers)]
    varied = len(np.unique(numbers[:1000])) >= _FEWEST_VALUES_OF_A_NUMBER
    if not categorical and (not strays or (varied and len(numbers) > strays)):
        return Column.of_numbers(name, _numbers(table, name)[rows], labels[rows])
    _note_spellings(table.frame[name])
    return Column.of_categories(name, table.frame[name].iloc[rows])


def _note_spellings(cells: pd.Series) -> None:
    spellings = pd.Series(cells.dropna().unique(), dtype=str)
    alike = spellings[spellings.map(key).duplicated(keep=False)].sort_values(
        key=lambda s: s.map(key)
    )
    if len(alike):
        log.warning(f"{cells.name}: spellings such as {' and '.join(alike[:2])} count as one.")


def _numbers(table: Table, name: str) -> Array:
    if (strays := table.strays(name)).any():
        cells = table.frame[name][strays]
        raise RlexpError(
            f"{table.path}: {name} holds numbers, but also {cells.iloc[0]} in row "
            f"{cells.index[0] + 1} of the data. Mend it, or train with that mark in "
            "environment.missing or the column in environment.categorical."
        )
    return table.numbers(name)


def _class_weights(
    given: str | dict[str, float] | None, classes: list[str], shares: Array
) -> Array:
    """Scaled to a mean of 1 over the training rows."""
    weights, keys = np.ones(len(classes)), [key(name) for name in classes]
    if isinstance(given, dict):
        for name, weight in given.items():
            if key(name) not in keys:
                raise RlexpError(
                    f"environment.class_weights: {name} is not one of {listed(classes)}."
                )
            weights[keys.index(key(name))] = weight
    elif given:
        weights = 1 / shares.clip(shares[shares > 0].min())
    return weights / (weights @ shares)


def _cost_weight(given: float | None, offers: list[Offer], shares: Array) -> float:
    """By default, a full order costs four fifths of what knowing the label is worth."""
    if given is not None:
        return given
    full_order = np.mean([o.cost for o in offers]) * min(len(offers), _TESTS_IN_A_FULL_ORDER)
    entropy = -shares[shares > 0] @ np.log(shares[shares > 0])
    return float(0.8 * entropy / full_order) if full_order else 0.0


def named_columns(table: Table, names: Sequence[str], setting_name: str) -> list[str]:
    for name in names:
        if not table.find(name):
            raise RlexpError(f"{setting_name}={name}: {no_column(name, list(table.frame))}")
    return [str(table.find(name)) for name in names]
