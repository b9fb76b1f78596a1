"""Time sweeps of row A from outside: on all cores against one job at a time, and against SB3.

From the repository root, on an otherwise idle machine:

    python -m benchmarks.sweep                                    everything
    python -m benchmarks.sweep --scale 0.02 --jobs 2 --seeds 2    a smoke run
    python -m benchmarks.sweep --seeds 0                          without SB3

SB3 gets a process for each seed, with one thread each and as many at once as there are cores.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import fmean, median

from benchmarks.jobs import CORES, Record, peer_job
from benchmarks.measure import CACHE, run_figures, run_once, variables
from benchmarks.overrides import overrides
from benchmarks.sets.headline import ROWS

ROW = ROWS["A"]
SHOWN = ("env_steps", "updates", "train_seconds", "return")

Side = Callable[[], list[Record]]


def main() -> None:
    options = parse_options()
    ours = partial(rlexp_sweep, options.scale)
    ours(1)  # fills the cache
    if jobs := options.jobs:
        sides = {"one at a time": partial(ours, jobs, "--jobs=1"), "default": partial(ours, jobs)}
        compare(f"{jobs} jobs", sides, options.repeats)
    if seeds := options.seeds:
        sides = {"SB3": partial(sb3_sweep, options.scale, seeds), "rlexp": partial(ours, seeds)}
        compare(f"{seeds} seeds", sides, options.repeats)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.sweep",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--jobs", type=int, default=8, help="against one at a time (default: %(default)s)")
    add("--seeds", type=int, default=16, help="against SB3 (default: %(default)s)")
    add("--repeats", type=int, default=3, help="of each side, in turn (default: %(default)s)")
    add("--scale", type=float, default=1.0, help="factor on the row's training steps")
    return parser.parse_args()


def compare(title: str, sides: dict[str, Side], repeats: int) -> None:
    seconds: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(repeats):
        for name, side in sides.items():
            start = time.perf_counter()
            reports = side()
            seconds[name].append(time.perf_counter() - start)
            means = {key: fmean(each[key] for each in reports) for key in SHOWN}
            details = ", ".join(f"{key} {value:g}" for key, value in means.items())
            print(f"{title}, {name}: {seconds[name][-1]:.1f} s (a run: {details})", flush=True)
    (slow, slower), (fast, faster) = ((name, median(times)) for name, times in seconds.items())
    print(
        f"{title} on {CORES} cores, medians of {repeats}: {slow} {slower:.1f} s, "
        f"{fast} {faster:.1f} s, {slower / faster:.2f}x\n"
    )


def rlexp_sweep(scale: float, seeds: int, *flags: str) -> list[Record]:
    work = overrides(ROW.scaled(scale))
    with tempfile.TemporaryDirectory() as root:
        sweep = ["-m", *work, f"seed=range({seeds})", f"hydra.sweep.dir={root}", *flags]
        command = [sys.executable, "-m", "rlexp", *sweep]
        subprocess.run(command, env=variables(CACHE), stdout=subprocess.DEVNULL, check=True)
        jobs = json.loads(Path(root, "sweep.json").read_text())["jobs"]
        return [run_figures(Path(root, job["folder"])) for job in jobs]


def sb3_sweep(scale: float, seeds: int) -> list[Record]:
    run = partial(run_once, peer_job("A", "sb3", ROW.scaled(scale)))
    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(run, range(seeds)))


if __name__ == "__main__":
    main()
