"""The groups of one contest, compared by their final scores."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rlexp.reports import statistics
from rlexp.reports.contests import Contest, sample
from rlexp.reports.groups import telling_keys, written

CONTENDERS = 8  # so many of the best groups get a colour, and are all compared with each other
_THRESHOLDS = 100
_MOST_VALUES = 10  # a numeric setting with more is cut into quarters


def ranking(contest: Contest) -> pd.DataFrame:
    runs = contest.runs[contest.runs["group"] != ""]
    failed = runs["status"].isin(["failed", "damaged", "finished"]) & runs["score"].isna()
    unfinished = runs["status"].isin(["interrupted", "running", "not started"])
    lost = pd.DataFrame({"failed": failed, "unfinished": unfinished})
    lost = lost.groupby(runs["group"], sort=False).sum()
    order = [*contest.standings, *lost.index.difference(list(contest.standings), sort=False)]
    rows = {}
    for group, estimate in contest.standings.items():
        scores, tasks = contest.samples[group]
        spread = scores.std(ddof=1) if len(scores) > 1 else np.nan
        rows[group] = *estimate, statistics.balanced_mean(scores, tasks), spread
    scored = pd.DataFrame.from_dict(rows, "index", float, ["iqm", "low", "high", "mean", "std"])
    tied = scored.duplicated(["iqm", "mean"])
    places = pd.Series(np.arange(1, len(scored) + 1), scored.index, "Int64").mask(tied).ffill()
    seeds = [contest.seeds(group) for group in order]
    table = pd.DataFrame({"group": order, "measure": contest.measure, "seeds": seeds}, order)
    table.insert(0, "rank", places)
    return table.join([lost, scored]).reset_index(drop=True)


def improvement(contest: Contest) -> pd.DataFrame:
    order = list(contest.standings)
    rows = [
        (group, other, *contest.improvement(group, other))
        for place, group in enumerate(order[:CONTENDERS])
        for other in order[place + 1 : CONTENDERS if place else None]
    ]
    return pd.DataFrame(rows, columns=["group", "over", "probability", "low", "high"])


def profiles(contest: Contest, groups: int | None = None) -> pd.DataFrame:
    """`groups` keeps only so many of the best."""
    # The share changes only at a score, so with few runs these thresholds give it exactly.
    upward = np.unique(contest.sign * contest.scored["score"])
    if len(upward) > _THRESHOLDS:
        upward = np.linspace(upward[0], upward[-1], _THRESHOLDS)
    rows = []
    for group in list(contest.standings)[:groups]:
        scores, tasks = contest.samples[group]
        shares = statistics.profile(contest.sign * scores, tasks, upward)
        rows += [(group, *row) for row in zip(contest.sign * upward, *shares, strict=True)]
    return pd.DataFrame(rows, columns=["group", "threshold", "share", "low", "high"])


def effects(contest: Contest) -> pd.DataFrame:
    scored = contest.scored
    agents = scored.groupby("agent", sort=False)
    # A setting is judged only on the agents for which it was swept.
    swept_for = {"agent": list(agents.groups)} if len(agents) > 1 else {}
    for agent, own in agents:
        for key in telling_keys(own):
            swept_for.setdefault(key, []).append(agent)
    rows = [
        (key, value, len(runs), *statistics.iqm(*sample(runs)))
        for key, names in swept_for.items()
        for value, runs in _by_value(scored[scored["agent"].isin(names)], key)
        if runs["task"].nunique() == scored["task"].nunique()
    ]
    table = pd.DataFrame(rows, columns=["setting", "value", "runs", "iqm", "low", "high"])
    return table[table.duplicated("setting", keep=False)]


def _by_value(runs: pd.DataFrame, key: str) -> Iterator[tuple[str, pd.DataFrame]]:
    numbers = pd.to_numeric(runs[key], errors="coerce")
    if numbers.notna().all() and numbers.nunique() > _MOST_VALUES:
        for _, own in runs.groupby(pd.qcut(numbers, 4, labels=False, duplicates="drop")):
            yield f"{numbers[own.index].min():.3g} to {numbers[own.index].max():.3g}", own
    else:
        ordered = runs.loc[numbers.sort_values(kind="stable").index]
        for value, own in ordered.groupby(key, sort=False, dropna=False):
            yield written(value), own
