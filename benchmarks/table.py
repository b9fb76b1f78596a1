"""Medians of the results, and Markdown tables of them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median

from benchmarks.jobs import Job, Record
from benchmarks.peers import PEERS

MISSING = "-"
MEASURES = {
    "train_seconds": "Training, s",
    "after_import_seconds": "After importing torch or JAX, s",
    "seconds": "Whole command, s",
}


@dataclass(frozen=True)
class Timed:
    """A job and its runs, of which there is at least one."""

    job: Job
    runs: list[Record]

    def __getitem__(self, measure: str) -> float:
        return median(run[measure] for run in self.runs)

    @property
    def title(self) -> str:
        library, _, recipe = self.job.side.partition(":")
        parts = PEERS[library].title if library in PEERS else library, recipe
        return ", ".join(filter(None, [*parts, "cold" if self.job.cold else ""]))

    def cell(self, measure: str, style: str = ".2f") -> str:
        return format(self[measure], style) if measure in self.runs[0] else MISSING


@dataclass(frozen=True)
class Check:
    """One of rlexp's figures against a peer's or a limit. A higher ratio is better."""

    row: str
    measure: str
    ours: str
    against: str
    ratio: float
    target: float | None = 1.0
    at_least: bool = False  # the peer gave up, so the true ratio is higher

    @property
    def margin(self) -> float:
        return self.ratio / (self.target or 1)

    def cells(self) -> list[str]:
        verdict = "met" if self.margin >= 1 else "unknown" if self.at_least else "**missed**"
        ratio = f"{'over ' if self.at_least else ''}{self.ratio:.2f}x"
        judged = [f"{self.target:g}x", verdict] if self.target else [MISSING, MISSING]
        return [self.row, self.measure, self.ours, self.against, ratio, *judged]


def against_fastest(
    ours: Timed, peers: Sequence[Timed], measure: str, target: float | None
) -> list[Check]:
    if not peers:
        return []
    peer = min(peers, key=lambda each: each[measure])
    name = MEASURES[measure] + ("" if ours.job.side == "rlexp" else f" ({ours.title})")
    theirs, ratio = f"{peer.title}: {peer.cell(measure)}", peer[measure] / ours[measure]
    return [Check(ours.job.row, name, ours.cell(measure), theirs, ratio, target)]


def under_limit(row: str, measure: str, value: float, limit: float) -> Check:
    ratio = limit / value if value > 0 else math.inf
    return Check(row, measure, f"{value:.2f}", f"at most {limit:g}", ratio)


def by_row(timed: Iterable[Timed]) -> dict[str, list[Timed]]:
    rows: dict[str, list[Timed]] = {}
    for each in timed:
        rows.setdefault(each.job.row, []).append(each)
    return rows


def peers_among(sides: Iterable[Timed]) -> list[Timed]:
    return [each for each in sides if each.job.library in PEERS and not each.job.cold]


def checks_table(checks: Iterable[Check]) -> str:
    """Furthest from its target first."""
    lines = [check.cells() for check in sorted(checks, key=lambda check: check.margin)]
    return markdown(["Row", "Measure", "rlexp", "Against", "Ratio", "Target", "Verdict"], lines)


def figures_table(timed: Iterable[Timed], columns: dict[str, tuple[str, str]]) -> str:
    """`columns` gives each measure's heading and format."""
    lines = [
        [each.job.row, each.title, str(len(each.runs))]
        + [each.cell(measure, style) for measure, (_, style) in columns.items()]
        for each in timed
    ]
    return markdown(["Row", "Side", "Runs", *(heading for heading, _ in columns.values())], lines)


def times(*measures: str) -> dict[str, tuple[str, str]]:
    """Columns for these times, and for memory."""
    return {each: (MEASURES[each], ".2f") for each in measures} | {"peak_mb": ("Peak MB", ".0f")}


def markdown(header: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    all_lines = [header, ["---"] * len(header), *lines] if lines else []
    return "\n".join(f"| {' | '.join(cells)} |" for cells in all_lines)
