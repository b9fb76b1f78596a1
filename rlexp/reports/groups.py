"""Short names for runs that differ only in their seed."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from rlexp.reports.differences import part_of, text

_BRIEF = 3  # settings in a name


def setting_columns(runs: pd.DataFrame) -> list[str]:
    """They stand between these two in a frame of runs."""
    return list(runs.loc[:, "agent":"measure"].columns[1:-1])


def group_names(runs: pd.DataFrame) -> pd.Series:
    """Within a task, runs share a name only if they share all settings. What differs only from
    task to task is left out, so that an agent that is tuned for each task is still one group.
    """
    names = pd.Series("", runs.index, object)
    agents = runs.groupby("agent", sort=False)
    for _, own in agents:
        keys = ["agent"] * (len(agents) > 1) + _brief(own, telling_keys(own))
        words = [[f"{key}={written(value)}" for value in own[key]] for key in keys or ["agent"]]
        names[own.index] = [" ".join(name) for name in zip(*words, strict=True)]
    return names


def written(value: Any) -> str:
    """A cell of a setting's column. It is empty if the run's config lacks the key."""
    return "unset" if pd.isna(value) else text(value)


def telling_keys(runs: pd.DataFrame) -> list[str]:
    """What tells one agent's runs apart. A part's class stands for the settings that come with it,
    and a preset's name for the many values in it.
    """
    keys = _varying(runs, setting_columns(runs), ["task"])
    keys = [k for k in keys if part_of(k) not in keys or _varying(runs, [k], ["task", part_of(k)])]
    if len(keys) > _BRIEF:
        rest = _varying(runs, keys, ["task", "name"])
        if len(keys) - len(rest) > 1:
            return ["name", *rest]
    return keys


def _varying(runs: pd.DataFrame, keys: Sequence[str], within: list[str]) -> list[str]:
    counts = runs.groupby(within, dropna=False)[list(keys)].nunique(dropna=False)
    return [key for key in keys if counts[key].max() > 1]


def _brief(runs: pd.DataFrame, keys: list[str]) -> list[str]:
    """Beyond the first few, only the keys that are needed to tell runs apart."""
    kept = keys[:_BRIEF]
    for key in keys[_BRIEF:]:
        kept += _varying(runs, [key], ["task", *kept])
    return kept
