"""The rankings and verdicts, on the terminal."""

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Column, Table

from rlexp.reports import comparisons
from rlexp.reports.contests import Contest, References, contests
from rlexp.reports.verdicts import verdict

_MOST_ROWS = 20
_UNBOUNDED = 10_000  # a file or pipe has no width to fold names at


def print_ranking(runs: pd.DataFrame, references: References | None = None) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = _UNBOUNDED
    for contest in contests(runs, references):
        console.print(f"\n{contest.task}: {contest.description}", style="bold")
        console.print(_table(contest))
        console.print(str(verdict(contest)))


def _table(contest: Contest) -> Table:
    ranking = comparisons.ranking(contest)
    counts = ["seeds", *(name for name in ("failed", "unfinished") if ranking[name].any())]
    figures = ["IQM", "95% interval", "Mean", *map(str.capitalize, counts)]
    table = Table(
        Column("Rank", justify="right"),
        Column("Group", overflow="fold"),
        *(Column(name, justify="right", no_wrap=True) for name in figures),
        box=box.SIMPLE_HEAD,
        show_edge=False,
    )
    for row in ranking.head(_MOST_ROWS).itertuples():
        table.add_row(
            "-" if pd.isna(row.rank) else str(row.rank),
            row.group,
            contest.written(row.iqm),
            contest.span(row.low, row.high),
            contest.written(row.mean),
            *(str(getattr(row, name)) for name in counts),
        )
    if len(ranking) > _MOST_ROWS:
        table.add_row("", f"and {len(ranking) - _MOST_ROWS} more")
    return table
