"""What a report shows of one contest: its tables, and the figures that are drawn from them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd
from matplotlib.figure import Figure

from rlexp.reports import comparisons, figures
from rlexp.reports.comparisons import CONTENDERS
from rlexp.reports.contests import Contest
from rlexp.reports.curves import AXES, PHASES, Logs
from rlexp.reports.differences import text
from rlexp.reports.groups import setting_columns
from rlexp.reports.verdicts import Verdict, verdict

MOST_DRAWN = 50  # groups in a figure
_MOST_IN_FULL = 4  # with more contests, each task gets only its ranking and one curve


@dataclass(frozen=True)
class Section:
    contest: Contest
    colors: figures.Colors
    logs: Logs
    signals: Sequence[str]
    in_full: bool

    @cached_property
    def verdict(self) -> Verdict:
        return verdict(self.contest)

    @cached_property
    def ranking(self) -> pd.DataFrame:
        return comparisons.ranking(self.contest)

    @cached_property
    def improvement(self) -> pd.DataFrame:
        table = comparisons.improvement(self.contest)
        return table[table["group"] == self.ranking["group"].iloc[0]]

    @cached_property
    def effects(self) -> pd.DataFrame:
        return comparisons.effects(self.contest)

    @cached_property
    def settings(self) -> pd.DataFrame:
        """Every setting in which the best groups differ, with a column for each of them."""
        best = list(self.contest.standings)[:CONTENDERS]
        runs = self.contest.scored.set_index("group").loc[best]
        cells = runs[setting_columns(runs)].map(text, na_action="ignore").astype(object).fillna("")
        cells = cells.loc[:, cells.nunique() > 1]
        return cells.groupby("group", sort=False).agg(lambda own: " | ".join(own.unique())).T

    @cached_property
    def curves(self) -> dict[str, dict[str, pd.DataFrame]]:
        """By axis and signal, for those that were logged."""
        found: dict[str, dict[str, pd.DataFrame]] = {}
        for over in AXES:
            for signal in self.signals:
                if len(table := self.logs.curves(self.contest, signal, over, MOST_DRAWN)):
                    found.setdefault(over, {})[signal] = table
                    if not self.in_full and signal in PHASES:
                        return found
        return found

    def curve_figure(self, over: str, signal: str) -> Figure:
        label = f"{signal} {self.contest.measure}" if signal in PHASES else signal
        from_logs = set(self.contest.scored["env_steps"] == 0) if over == "steps" else set()
        axis = "steps or updates" if len(from_logs) > 1 else "updates" if any(from_logs) else over
        return figures.curves(self.curves[over][signal], self.colors, axis, label)

    def profile_figure(self) -> Figure:
        table = comparisons.profiles(self.contest, MOST_DRAWN)
        return figures.profiles(table, self.colors, self.contest.measure, self.contest.sign)

    def figures_for_print(self) -> Iterator[tuple[str, Figure]]:
        if not self.contest.standings:
            return
        iqm = f"IQM {self.contest.measure}"
        best = self.ranking.dropna(subset="iqm").head(MOST_DRAWN)
        yield "ranking", self._intervals(best["group"], best[["iqm", "low", "high"]], iqm)
        for over, tables in self.curves.items():
            for signal in tables:
                yield f"{signal}_over_{over}", self.curve_figure(over, signal)
        if not self.in_full:
            return
        yield "profiles", self.profile_figure()
        if len(rivals := self.improvement.head(MOST_DRAWN)):
            label = f"probability of improvement by {best['group'].iloc[0]}"
            chances = rivals[["probability", "low", "high"]]
            yield "improvement", self._intervals(rivals["over"], chances, label, even=0.5)
        if len(effects := self.effects.head(MOST_DRAWN)):
            names = list(effects["setting"] + "=" + effects["value"])
            yield "effects", figures.intervals(names, effects[["iqm", "low", "high"]], {}, iqm)

    def _intervals(
        self, groups: pd.Series, estimates: pd.DataFrame, label: str, even: float | None = None
    ) -> Figure:
        return figures.intervals(list(groups), estimates, self.colors, label, even)


def sections(contests: Sequence[Contest], logs: Logs, signals: Sequence[str]) -> list[Section]:
    every = list(dict.fromkeys(group for contest in contests for group in contest.standings))

    def colors(contest: Contest) -> figures.Colors:
        # A group keeps its colour from task to task, if there are enough to go round.
        groups = every if len(every) <= len(figures.COLORS) else contest.standings
        return dict(zip(groups, figures.COLORS, strict=False))

    few = len(contests) <= _MOST_IN_FULL
    return [
        Section(each, colors(each), logs, signals, few or bool(each.scales)) for each in contests
    ]
