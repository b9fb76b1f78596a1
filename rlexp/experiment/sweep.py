"""Several jobs, one after another."""

import gc
import sys
import traceback
from collections.abc import Iterator, Sequence

from rlexp.core.errors import RlexpError
from rlexp.experiment.api import run_job
from rlexp.experiment.composing import Job
from rlexp.experiment.folder import Result


def run_jobs(jobs: Sequence[Job], quiet: bool) -> Iterator[Result | None]:
    """A job that fails is reported at once and gives None; the others still run."""
    for job in jobs:
        result = None
        try:
            result = run_job(job, quiet=quiet)
        except RlexpError as error:
            print(f"{job.folder} failed: {error}", file=sys.stderr)
        except Exception:
            print(f"{job.folder} failed:\n{traceback.format_exc()}", file=sys.stderr)
        if result is None:
            gc.collect()  # its traceback kept its replay alive, which may fill the machine
        yield result


def run_sweep(jobs: Sequence[Job]) -> bool:
    """Run the jobs and list their final scores. Says whether all of them finished."""
    results = list(run_jobs(jobs, quiet=False))
    shared = set.intersection(*(set(job.overrides) for job in jobs))
    print(f"\n{'Final return':>12}  Job")
    for job, result in zip(jobs, results, strict=True):
        score = f"{result.test['return']:.5g}" if result else "failed"
        own = " ".join(override for override in job.overrides if override not in shared)
        print(f"{score:>12}  {own}  {job.folder}")
    return all(results)
