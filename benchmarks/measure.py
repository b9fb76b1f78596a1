"""Time one job from outside, in a working folder of its own."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from benchmarks.jobs import FOLDER, ROOT, RUN, Job, Record
from benchmarks.runners.stopwatch import NOTES_FILE

MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024
CACHE = FOLDER / "cache"  # of builds; it outlives a command, and rows of one shape share it
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")


class JobFailed(Exception):
    pass


def measure(job: Job, seed: int) -> Record:
    """A warm run that adds to the cache has compiled, so it is repeated."""
    for _ in range(2):
        before = set(CACHE.rglob("*"))
        record = run_once(job, seed)
        if set(CACHE.rglob("*")) <= before:
            break
    else:
        print(f"warning: {job} added to the cache twice and may not be warm", file=sys.stderr)
    if (found := {name: record[name] for name in job.expected}) != job.expected:
        raise JobFailed(f"{job} did other work than its row: {found}, not {job.expected}")
    return record


def rehearse(job: Job) -> None:
    """Make its inputs and fill the cache."""
    run_once(replace(job, arguments=job.rehearsal or job.arguments), seed=0)


def run_once(job: Job, seed: int) -> Record:
    with _working_folder(job) as folder:
        return _run(job, seed, folder)


@contextmanager
def _working_folder(job: Job) -> Iterator[Path]:
    FOLDER.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=FOLDER) as folder:
        for maker in job.inputs:
            shutil.copytree(_files_of(maker), folder, dirs_exist_ok=True)
        yield Path(folder)


def _files_of(maker: Job) -> Path:
    kept = FOLDER / "inputs" / maker.key
    if not kept.exists():
        kept.parent.mkdir(exist_ok=True)
        with _working_folder(maker) as folder:
            _run(maker, 0, folder)
            folder.rename(kept)
    return kept


def _run(job: Job, seed: int, folder: Path) -> Record:
    command = job.command(seed)
    environment = variables(folder / "cache" if job.cold else CACHE, job.threads)
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, stdout=output, stderr=output, env=environment, cwd=folder
        )
        # Unlike Popen.wait, wait4 gives the peak memory of this one child.
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != job.status:
            output.seek(0)
            raise JobFailed(f"{output.read()}\n{job} failed: {shlex.join(command)}")
    outside = {"seconds": seconds, "peak_mb": usage.ru_maxrss * MAXRSS_BYTES / 1e6}
    notes = json.loads((folder / NOTES_FILE).read_text())
    return outside | notes | (run_figures(folder / RUN) if (folder / RUN).exists() else {})


def run_figures(run: Path) -> Record:
    result = json.loads((run / "result.json").read_text())
    kept = {key: result[key] for key in ("train_seconds", "env_steps", "updates", "backend")}
    return kept | {"return": result["test_last"]["return"]}


def variables(cache: Path, threads: int | None = None) -> dict[str, str]:
    """One environment for all sides: the same cores, no GPU, and every build cached."""
    dropped = (*_THREAD_VARIABLES, "PYTHONDONTWRITEBYTECODE")
    return {
        **{name: value for name, value in os.environ.items() if name not in dropped},
        **(dict.fromkeys(_THREAD_VARIABLES, str(threads)) if threads else {}),
        "PYTHONPATH": str(ROOT),
        "CUDA_VISIBLE_DEVICES": "",
        "RLEXP_CACHE": str(cache),
        "NUMBA_CACHE_DIR": str(cache / "numba"),
        "TORCHINDUCTOR_CACHE_DIR": str(cache / "inductor"),
        "JAX_PLATFORMS": "cpu",
        "JAX_COMPILATION_CACHE_DIR": str(cache / "jax"),
        # By default JAX keeps only the programs that took a second to compile.
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        "JAX_PERSISTENT_CACHE_MIN_ENTRY_SIZE_BYTES": "0",
    }
