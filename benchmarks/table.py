"""Raw measurements as a Markdown table of medians."""

from statistics import median

from benchmarks.peer import Report
from benchmarks.rows import ROWS
from benchmarks.sides import SIDES

HEADER = [
    "Work",
    "Side",
    "Runs, warm + cold",
    "Steps",
    "Updates",
    "Training, s",
    "Warm command, s",
    "Cold command, s",
    "Peak memory, MB",
    "Return (range)",
    "Speed over SB3: training / warm / cold",
]
MISSING = "-"


def table(records: list[Report]) -> str:
    def runs(row: str, side: str, cache: str) -> list[Report]:
        found = [r for r in records if (r["row"], r["side"], r["cache"]) == (row, side, cache)]
        # Only the latest comparison counts, so one side can be timed again into the same file.
        latest = max((run["started"] for run in found), default=None)
        return [run for run in found if run["started"] == latest]

    lines = [HEADER, ["---"] * len(HEADER)]
    for name, row in ROWS.items():
        work = f"{name}. {row.algorithm}, {row.env_id}"
        for side, title in SIDES.items():
            warm, cold = runs(name, side, "warm"), runs(name, side, "cold")
            if warm or cold:
                ratios = speedups(side, warm, cold, sb3=runs(name, "sb3", "warm"))
                lines.append([work, title, *figures(warm, cold), ratios])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def figures(warm: list[Report], cold: list[Report]) -> list[str]:
    training = cell(warm, "train_seconds", ".2f")
    if warm and "compile_seconds" in warm[0]:
        training += f" (+ {cell(warm, 'compile_seconds', '.1f')} to trace and load)"
    # The cache changes a run's time and memory but not what it learns, so cold runs count here.
    seeds = list({run["seed"]: run for run in cold + warm}.values())
    returns = [run["return"] for run in seeds]
    return [
        f"{len(warm)} + {len(cold)}",
        cell(seeds, "env_steps", ",.0f"),
        cell(seeds, "updates", ",.0f"),
        training,
        cell(warm, "seconds", ".1f"),
        cell(cold, "seconds", ".1f"),
        cell(warm, "peak_mb", ".0f"),
        f"{median(returns):.0f} ({min(returns):.0f} to {max(returns):.0f})",
    ]


def speedups(side: str, warm: list[Report], cold: list[Report], sb3: list[Report]) -> str:
    def over_sb3(runs: list[Report], key: str) -> str:
        return f"{middle(sb3, key) / middle(runs, key):.2f}x" if runs and sb3 else MISSING

    if side == "sb3":
        return ""
    # A preset does other work than the row, so only its whole command is comparable.
    training = MISSING if side == "preset" else over_sb3(warm, "train_seconds")
    return f"{training} / {over_sb3(warm, 'seconds')} / {over_sb3(cold, 'seconds')}"


def cell(runs: list[Report], key: str, style: str) -> str:
    return format(middle(runs, key), style) if runs else MISSING


def middle(runs: list[Report], key: str) -> float:
    return median(run[key] for run in runs)
