"""The sides of the comparison: which rows each runs, its command, and where it reports."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.overrides import overrides
from benchmarks.peer import Report
from benchmarks.rows import ROWS

RLEXP = Path(sys.executable).with_name("rlexp")
PEER_PYTHON = Path(__file__).parent / ".venv" / "bin" / "python"
RUNNERS = {"sb3": "run_sb3", "sbx": "run_sb3", "rejax": "run_rejax"}

# Each side's title, in the order of running and of the table.
SIDES = {
    "rlexp": "rlexp, built-in",
    "rlexp-gym": "rlexp, Gymnasium",
    "preset": "rlexp, plain preset",
    "sb3": "SB3",
    "sbx": "SBX",
    "rejax": "rejax",
}


def sides_of(row_name: str) -> list[str]:
    row = ROWS[row_name]
    present = {"rlexp": row.builtin, "rlexp-gym": True, "preset": row.preset}
    return [side for side in SIDES if present.get(side) or side in row.peers]


@dataclass(frozen=True)
class Job:
    """One side's whole command on one row: start, train, test."""

    row: str
    side: str
    seed: int
    scale: float

    @property
    def compiles(self) -> bool:
        return self.side != "sb3"

    def command(self, folder: Path) -> list[str]:
        if self.side in RUNNERS:
            arguments = [self.side, self.row, str(self.seed), str(self.scale)]
            return [str(PEER_PYTHON), "-m", f"benchmarks.{RUNNERS[self.side]}", *arguments]
        row = ROWS[self.row].scaled(self.scale)
        if self.side == "preset":
            work = [f"preset={row.preset}"]
        else:
            work = overrides(row, builtin=self.side == "rlexp")
        return [str(RLEXP), *work, f"seed={self.seed}", f"hydra.run.dir={folder}"]

    def report(self, folder: Path, stdout: str) -> Report:
        if self.side in RUNNERS:
            return json.loads(stdout.splitlines()[-1])
        result = json.loads((folder / "result.json").read_text())
        kept = {key: result[key] for key in ("train_seconds", "env_steps", "updates", "backend")}
        return kept | {"return": result["test_last"]["return"]}
