"""Time one command from outside, with its build cache cold or warm."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

from benchmarks.peer import Report
from benchmarks.sides import Job

MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024


def cold(job: Job, cache: Path) -> Report:
    """Run on an emptied cache, which leaves it filled for the warm runs."""
    shutil.rmtree(cache, ignore_errors=True)
    return measure(job, cache) | {"cache": "cold"}


def warm(job: Job, cache: Path) -> Report:
    """Run on a full cache. A run that adds to the cache has compiled, so it is repeated."""
    for _ in range(2):
        before = set(cache.rglob("*"))
        record = measure(job, cache)
        if set(cache.rglob("*")) <= before:
            break
    else:
        print(f"warning: {job} added to its cache twice and may not be warm", file=sys.stderr)
    return record | {"cache": "warm"}


def measure(job: Job, cache: Path) -> Report:
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        folder, stdout, stderr = (Path(scratch, name) for name in ("run", "stdout", "stderr"))
        command = job.command(folder)
        with stdout.open("w") as out, stderr.open("w") as err:
            start = time.perf_counter()
            process = subprocess.Popen(command, stdout=out, stderr=err, env=variables(cache))
            # Unlike Popen.wait, wait4 gives the peak memory of this one child.
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            sys.exit(f"{stdout.read_text()}{stderr.read_text()}\nFailed: {shlex.join(command)}")
        report = job.report(folder, stdout.read_text())
    peak_mb = usage.ru_maxrss * MAXRSS_BYTES / 1e6
    return asdict(job) | report | {"seconds": seconds, "peak_mb": peak_mb}


def variables(cache: Path) -> dict[str, str]:
    """One environment for all sides: the same cores, no GPU, and every build cached."""
    return os.environ | {
        "CUDA_VISIBLE_DEVICES": "",
        "RLEXP_CACHE": str(cache.resolve()),
        "NUMBA_CACHE_DIR": str(cache.resolve()),
        "JAX_PLATFORMS": "cpu",
        "JAX_COMPILATION_CACHE_DIR": str(cache.resolve()),
        # By default JAX keeps only the programs that took a second to compile.
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        "JAX_PERSISTENT_CACHE_MIN_ENTRY_SIZE_BYTES": "0",
    }
