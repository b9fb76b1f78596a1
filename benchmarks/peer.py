"""The command line that the peers' runners share: `LIBRARY ROW SEED SCALE` in, JSON out."""

import json
import sys
from collections.abc import Callable
from typing import Any

from benchmarks.rows import ROWS, Row

Report = dict[str, Any]


def main(run: Callable[[str, Row, int], Report]) -> None:
    library, row, seed, scale = sys.argv[1:]
    print(json.dumps(run(library, ROWS[row].scaled(float(scale)), int(seed))))
