"""What positive-reward sampling and a transferred encoder each save, in steps, on Home world.

`python -m benchmarks.text_games`
"""

import math
import tempfile
from pathlib import Path
from statistics import median

import rlexp

SEEDS = range(1001, 1006)
SOLVED, BUDGET = 0.98, 25_000
REARRANGED = "environment=home_rearranged"


def steps_to_solve(folder: Path, seed: int, *overrides: str) -> float:
    """Heatup included. Tests come every 500 steps."""
    stopping = (
        f"schedule.stop_at={SOLVED}",
        "schedule.test_every=500",
        "schedule.test_episodes=1000",
    )
    own = f"seed={seed}", f"hydra.run.dir={folder}", "threads=1", "tensorboard.word_map=false"
    result = rlexp.train("home_lstm_dqn", [*overrides, *stopping, *own], quiet=True)
    return result.env_steps if result.env_steps < BUDGET else math.inf


def main() -> None:
    print("| Layout | Start | Positive share | Steps of each seed | Median |\n" + "|---" * 5 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        transfer = f"init_from={scratch}/0_${{seed}}", "init_only=encoder"
        rows = [
            ("usual | afresh | 0.25", []),
            ("usual | afresh | 0", ["memory.positive_share=0"]),
            ("rearranged | afresh | 0.25", [REARRANGED]),
            ("rearranged | the first row's encoder | 0.25", [REARRANGED, *transfer]),
        ]
        for row, (title, overrides) in enumerate(rows):
            steps = [steps_to_solve(Path(scratch, f"{row}_{s}"), s, *overrides) for s in SEEDS]
            each = ", ".join(f"{count:,.0f}" for count in steps)
            print(f"| {title} | {each} | {median(steps):,.0f} |", flush=True)


if __name__ == "__main__":
    main()
