"""Run a module under the stopwatch: `python -m benchmarks.runners MODULE ARGUMENTS...`."""

import runpy
import sys

from benchmarks.runners import stopwatch

if __name__ == "__main__":
    del sys.argv[0]
    with stopwatch.running():
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
