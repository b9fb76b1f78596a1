"""Making this process ready to be forked.

It runs none of the user's code and no torch operation, so nothing of it can reach a result.
"""

import ctypes
from collections.abc import Sequence

from rlexp.core.settings import TARGET, Part
from rlexp.sweeps.tasks import Task

_JITTED = "rlexp.environments.classic_control."
_OMP_PAUSE_SOFT = 1


def warm_up(tasks: Sequence[Task]) -> None:
    """Do once what every job would repeat."""
    for target in {env[TARGET] for task in tasks if (env := task.config["environment"])}:
        if target.startswith(_JITTED):  # numba takes a third of a second over its first call
            Part.from_config({TARGET: target}).build().close()


def dismiss_threads() -> None:
    """A fork would wait for ever on OpenMP's threads, which a user's module may have started."""
    if pause := getattr(ctypes.CDLL(None), "omp_pause_resource_all", None):
        pause(_OMP_PAUSE_SOFT)
