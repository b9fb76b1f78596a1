"""From run folders to tables, figures and a page. Nothing here imports torch."""

from rlexp.reports.runs import load_runs
from rlexp.reports.tables import effects, improvement, learning_curves, profiles, ranking, write_csv

__all__ = [
    "effects",
    "improvement",
    "learning_curves",
    "load_runs",
    "profiles",
    "ranking",
    "write_csv",
]
