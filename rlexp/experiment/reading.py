"""The logs that a run learns from."""

from contextlib import closing
from pathlib import Path

from rlexp.core.errors import RlexpError
from rlexp.core.spaces import Spaces
from rlexp.experiment.config import Config
from rlexp.logs.dataset import DatasetMemory
from rlexp.logs.episodes import Logs


def read_logs(config: Config, spaces: Spaces | None) -> Logs:
    """`spaces` are a simulator's, if the run has one."""
    # The readers are imported late: pandas alone would slow every run's start.
    settings = config.memory.settings
    assert isinstance(settings, DatasetMemory.Settings)
    if not settings.path:
        return _played(config, settings)
    if Path(settings.path).is_file():
        from rlexp.logs.csv_logs import read_csv_logs

        hints = settings.model_dump(include={"labels", "continuous", "decimal"})
        return read_csv_logs(Path(settings.path), settings.columns, spaces, **hints)
    if Path(settings.path).suffix.lower() in (".csv", ".tsv", ".txt"):
        raise RlexpError(f"memory.path: there is no file {settings.path}.")
    from rlexp.logs.minari_sets import read_minari

    return read_minari(settings.path, settings.columns)


def _played(config: Config, settings: DatasetMemory.Settings) -> Logs:
    from rlexp.logs.recording import record

    script, steps, explore = dict(settings.behaviour).values()
    if not (script and config.environment):
        raise RlexpError(
            "There are no logs to learn from. Give memory.path: a CSV file, or a Minari data set "
            "such as `rlexp collect` writes."
        )
    with closing(config.environment.build()) as environment:
        cap = config.schedule.test_max_steps
        return record(environment, script.build(), explore, config.seed, cap, steps)
