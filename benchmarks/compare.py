"""Run rlexp and its peers in turn on the same work, and print a table of medians.

From the repository root, on an otherwise idle machine:

    python -m benchmarks.compare                                  everything
    python -m benchmarks.compare --rows A --seeds 2 --scale 0.02  a smoke run
    python -m benchmarks.compare --sides rlexp --cold 0           time one side again
    python -m benchmarks.compare --seeds 0                        only print the table

Every side uses its default threads on the cores that this command has; `taskset` narrows them.
"""

import argparse
import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import measure
from benchmarks.peer import Report
from benchmarks.rows import ROWS
from benchmarks.sides import SIDES, Job, sides_of
from benchmarks.table import table

FOLDER = Path("outputs", "benchmarks")


def main() -> None:
    options = parse_options()
    options.output.parent.mkdir(parents=True, exist_ok=True)
    started = time.time()
    with options.output.open("a") as output:
        for record in measurements(options):
            print(json.dumps(record | {"started": started}), file=output, flush=True)
            progress = "{row} {side}, seed {seed}, {cache}: {seconds:.1f} s, return {return:.0f}"
            print(progress.format_map(record), file=sys.stderr)
    records = map(json.loads, options.output.read_text().splitlines())
    print(table([record for record in records if record["scale"] == options.scale]))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.compare",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--rows", nargs="+", choices=ROWS, default=list(ROWS), help="default: all")
    add("--sides", nargs="+", choices=SIDES, default=list(SIDES), help="default: all")
    add("--seeds", type=int, default=4, help="runs of each side (default: %(default)s)")
    add("--cold", type=int, default=1, help="how many of them are cold (default: %(default)s)")
    add("--scale", type=float, default=1.0, help="factor on the rows' training steps")
    add(
        "--output",
        type=Path,
        default=FOLDER / "runs.jsonl",
        help="appended to; the table shows its latest runs at this scale (default: %(default)s)",
    )
    return parser.parse_args()


def measurements(options: argparse.Namespace) -> Iterator[Report]:
    # Sides change fastest, so that a slow spell of the machine falls on all of them alike.
    jobs = [
        Job(row, side, seed, options.scale)
        for seed in range(options.seeds)
        for row in options.rows
        for side in sides_of(row)
        if side in options.sides
    ]
    for job in jobs:
        # The caches outlive this command, so that `--cold 0` need not fill them again.
        cache = FOLDER / "caches" / f"{job.row}-{job.side}"
        is_cold = job.compiles and job.seed < options.cold
        yield measure.cold(job, cache) if is_cold else measure.warm(job, cache)


if __name__ == "__main__":
    main()
