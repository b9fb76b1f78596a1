"""What a sweep ends with: its groups in order of merit, and the jobs that gave no score."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pandas import DataFrame

SUMMARY = "summary.csv"
MOST_ROWS = 20


def summarize(root: Path) -> None:
    from rlexp import reports  # pandas is not wanted before the jobs have started

    runs = reports.load_runs([root])
    ranking = reports.ranking(runs)
    reports.write_csv(ranking, root / SUMMARY)
    for task, groups in ranking.groupby("task", sort=False):
        print(f"\n{task}: final {groups['measure'].iloc[0]}\n{_ranked(groups)}")
    if len(lacking := runs[runs["score"].isna()]):
        print(f"\n{len(lacking)} of {len(runs)} jobs gave no score:\n{_lacking(lacking)}")
    folder = shlex.quote(str(root))
    rows = [("Table", str(root / SUMMARY)), ("Report", f"rlexp report {folder}")]
    rows.append(("Curves", f"tensorboard --logdir {folder}"))
    if not runs["status"].isin(["finished", "repeated"]).all():
        rows.append(("Try again", f"rlexp resume {folder}"))
    print(f"\n{aligned(rows)}", flush=True)


def _ranked(groups: "DataFrame") -> str:
    rows: list[Sequence[Any]] = [("Rank", "IQM", "95% interval", "Seeds", "Group")]
    for group in groups.head(MOST_ROWS).itertuples():
        interval = f"{group.low:.5g} to {group.high:.5g}" if group.low <= group.high else "-"
        scored = (group.rank, f"{group.iqm:.5g}", interval) if group.seeds else ("-",) * 3
        planned = group.seeds + group.failed + group.unfinished
        seeds = group.seeds if group.seeds == planned else f"{group.seeds} of {planned}"
        rows.append((*scored, seeds, group.group))
    return aligned(rows) + and_more(len(groups))


def _lacking(runs: "DataFrame") -> str:
    shown = runs.head(MOST_ROWS).fillna({"error": ""}).itertuples()
    rows = [(run.status, run.folder, run.error.partition("\n")[0]) for run in shown]
    return aligned(rows) + and_more(len(runs))


def aligned(rows: Sequence[Sequence[Any]]) -> str:
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(f"  {'  '.join(map(str.ljust, row, widths))}".rstrip() for row in cells)


def and_more(count: int) -> str:
    return f"\n  and {count - MOST_ROWS} more" if count > MOST_ROWS else ""
