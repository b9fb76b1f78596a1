"""Comparisons of groups, as frames. Each has a `task` column, and gives the rows of one contest
after another. `low` and `high` are the ends of a 95% interval.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rlexp.core.spreadsheets import as_text
from rlexp.experiment.files import replacing
from rlexp.reports import statistics
from rlexp.reports.contests import Contest, References, contests, sample
from rlexp.reports.differences import text
from rlexp.reports.groups import telling_keys

CONTENDERS = 8  # so many of the best groups are all compared with each other
_THRESHOLDS = 100
_MOST_VALUES = 8  # a numeric setting with more is cut into quarters

Rows = Iterator[tuple[Any, ...]]


def ranking(runs: pd.DataFrame, references: References | None = None) -> pd.DataFrame:
    """The groups by their interquartile mean, best first. Those with no score come last."""
    columns = "rank group measure seeds failed unfinished iqm low high mean std"
    table = _table(_ranking, columns, contests(runs, references))
    return table.astype({"rank": "Int64"})


def improvement(runs: pd.DataFrame, references: References | None = None) -> pd.DataFrame:
    """The chance that a run of `group` beats a run of `over`, for the leader over every other
    group and for all pairs of the best few.
    """
    return _table(_improvement, "group over probability low high", contests(runs, references))


def profiles(runs: pd.DataFrame, references: References | None = None) -> pd.DataFrame:
    """The share of each group's runs that score better than each threshold."""
    return _table(_profiles, "group threshold share low high", contests(runs, references))


def effects(runs: pd.DataFrame, references: References | None = None) -> pd.DataFrame:
    """The IQM at each value of each swept setting, over all values of the others."""
    return _table(_effects, "setting value runs iqm low high", contests(runs, references))


def write_csv(table: pd.DataFrame, path: str | Path) -> None:
    def harmless(cell: Any) -> Any:
        return as_text(cell) if isinstance(cell, str) else cell

    cells = table.astype(object).map(harmless).rename(columns=harmless)
    with replacing(Path(path)) as file:
        file.write(cells.to_csv(index=False, lineterminator="\n").encode(errors="replace"))


def _table(rows: Any, columns: str, found: list[Contest]) -> pd.DataFrame:
    every = [(contest.task, *row) for contest in found for row in rows(contest)]
    return pd.DataFrame(every, columns=["task", *columns.split()])


def _ranking(contest: Contest) -> Rows:
    runs = contest.runs
    failed = runs["status"].isin(["failed", "damaged", "finished"]) & runs["score"].isna()
    unfinished = runs["score"].isna() & ~failed & (runs["status"] != "repeated")
    failures, waiting = (each.groupby(runs["group"]).sum() for each in (failed, unfinished))
    rank, ahead = 0, None
    for place, (group, estimate) in enumerate(contest.standings.items(), 1):
        scores, tasks = contest.samples[group]
        mean = statistics.mean(scores, tasks).value
        rank, ahead = rank if (estimate.value, mean) == ahead else place, (estimate.value, mean)
        seeds = np.unique(tasks, return_counts=True)[1].min()
        std = scores.std(ddof=1) if len(scores) > 1 else np.nan
        counts = seeds, failures[group], waiting[group]
        yield rank, group, contest.measure, *counts, *estimate, mean, std
    for group in runs["group"].unique():
        if group not in contest.standings:
            yield None, group, contest.measure, 0, failures[group], waiting[group], *[np.nan] * 5


def _improvement(contest: Contest) -> Rows:
    order = list(contest.standings)
    upward = {name: (contest.sign * s, tasks) for name, (s, tasks) in contest.samples.items()}
    for place, group in enumerate(order[:CONTENDERS]):
        for other in order[place + 1 : CONTENDERS if place else None]:
            yield group, other, *statistics.improvement(*upward[group], *upward[other])


def _profiles(contest: Contest) -> Rows:
    # The share changes only at a score, so with few runs these thresholds give it exactly.
    upward = np.unique(contest.sign * contest.scored["score"])
    if len(upward) > _THRESHOLDS:
        upward = np.linspace(upward[0], upward[-1], _THRESHOLDS)
    for group in contest.standings:
        scores, tasks = contest.samples[group]
        shares = statistics.profile(contest.sign * scores, tasks, upward)
        yield from ((group, *row) for row in zip(contest.sign * upward, *shares, strict=True))


def _effects(contest: Contest) -> Rows:
    scored = contest.scored
    agents = scored.groupby("agent", sort=False)
    # A setting is judged only on the agents for which it was swept.
    swept_for = {"agent": list(agents.groups)} if len(agents) > 1 else {}
    for agent, own in agents:
        for key in telling_keys(own):
            swept_for.setdefault(key, []).append(agent)
    for key, names in swept_for.items():
        own = scored[scored["agent"].isin(names)]
        for value, runs in _by_value(own, key):
            yield key, value, len(runs), *statistics.iqm(*sample(runs))


def _by_value(runs: pd.DataFrame, key: str) -> Iterator[tuple[str, pd.DataFrame]]:
    numbers = pd.to_numeric(runs[key], errors="coerce")
    if numbers.notna().all() and numbers.nunique() > _MOST_VALUES:
        for _, own in runs.groupby(pd.qcut(numbers, 4, labels=False, duplicates="drop")):
            yield f"{own[key].min():.3g} to {own[key].max():.3g}", own
    else:
        ordered = runs.loc[numbers.sort_values(kind="stable").index]
        for value, own in ordered.groupby(key, sort=False, dropna=False):
            yield "unset" if pd.isna(value) else text(value), own
