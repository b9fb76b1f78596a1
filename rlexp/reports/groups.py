"""Short names for runs that differ only in their seed."""

from collections.abc import Sequence

import pandas as pd

from rlexp.reports.differences import text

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
        names[own.index] = [
            " ".join(f"{key}={text(value)}" for key, value in row.items() if pd.notna(value))
            or (f"agent={agent}" if not keys else "the rest")
            for agent, (_, row) in zip(
                own["agent"], own[keys].astype(object).iterrows(), strict=True
            )
        ]
    return names


def telling_keys(runs: pd.DataFrame) -> list[str]:
    """What tells one agent's runs apart. A preset's name stands for the many values in it."""
    settings = setting_columns(runs)
    keys = _varying(runs, settings, ["task"])
    if len(keys) > _BRIEF:
        rest = _varying(runs, settings, ["task", "name"])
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
