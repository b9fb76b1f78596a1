"""The episodes that each agent takes to reach Coach's marks: `python -m benchmarks.coach`.

The rows are in coach.yaml. Each should take at most half of the episodes that Coach allows.
"""

import math
import sys
import tempfile
from argparse import ArgumentParser
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import yaml

import rlexp
from rlexp.core.phases import RunPhase
from rlexp.core.steps import Episode
from rlexp.graph.callbacks import Callback
from rlexp.graph.manager import GraphManager

SEEDS = 5
FINAL_EPISODES = 100
# The first of many tests to pass is often a lucky one, so training stops a little above the mark.
MARGIN = 1.1


@dataclass(frozen=True)
class Row:
    task: str
    task_overrides: Sequence[str]
    agent: str
    preset: str
    mark: float
    allowed: int
    overrides: Sequence[str] = ()


class EpisodeCount(Callback):
    """Counts heatup's and training's episodes, with those in progress, up to a limit."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.begun = 0

    def on_episode_end(self, graph: GraphManager, phase: RunPhase, episode: Episode) -> None:
        clock = graph.clock
        self.begun = clock.heatup.episodes + clock.train.episodes + graph.environment.copies
        if self.begun >= self.limit:
            graph.finish()


def read_rows() -> list[Row]:
    tasks = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text())
    return [
        Row(name, task["overrides"], **{"mark": task["mark"]} | row)
        for name, task in tasks.items()
        for row in task["rows"]
    ]


def measure(row: Row, seed: int) -> tuple[float, float]:
    """The episodes taken, or infinity for a miss, and the return of episodes that are new."""
    count = EpisodeCount(row.allowed)
    with tempfile.TemporaryDirectory() as folder:
        overrides = [
            *row.task_overrides,
            *row.overrides,
            f"schedule.stop_at={MARGIN * row.mark}",
            f"schedule.final_episodes={FINAL_EPISODES}",
            "threads=1",
            f"seed={seed}",
            f"hydra.run.dir={folder}",
        ]
        result = rlexp.train(row.preset, overrides, [count], quiet=True)
    score = result.test["return"]
    # Now and then a network balances the pole as it was drawn, which shows no learning.
    reached = score >= row.mark and result.updates > 0
    return count.begun if reached else math.inf, score


def report(row: Row, seeds: range) -> bool:
    """Print a line of the table. Says whether the row met its target."""
    episodes, scores = zip(*(measure(row, seed) for seed in seeds), strict=True)
    met = median(episodes) <= row.allowed / 2
    cells = [
        row.task,
        row.agent,
        f"`{' '.join([row.preset, *row.overrides])}`",
        f"{row.mark:g}",
        f"{row.allowed:,}",
        ", ".join(map(_count, episodes)),
        _count(median(episodes)),
        ", ".join(f"{score:.0f}" for score in scores),
        "yes" if met else "NO",
    ]
    print(f"| {' | '.join(cells)} |", flush=True)
    return met


def _count(episodes: float) -> str:
    return "missed" if math.isinf(episodes) else f"{episodes:,.0f}"


def main() -> int:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="tasks or presets (default: all rows)")
    parser.add_argument("--first-seed", type=int, default=1001, help="default: %(default)s")
    options, rows = parser.parse_args(), read_rows()
    names = set(options.names)
    if unknown := names - {name for row in rows for name in (row.task, row.preset)}:
        parser.error(f"coach.yaml has no {', '.join(sorted(unknown))}")
    chosen = [row for row in rows if not names or names & {row.task, row.preset}]
    seeds = range(options.first_seed, options.first_seed + SEEDS)
    print(
        "| Task | Agent | Preset | Mark | Coach's episodes | Episodes of each seed | Median "
        "| Final test of each seed | Within half |"
    )
    print("|---" * 9 + "|")
    verdicts = [report(row, seeds) for row in chosen]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
