"""How runs differ: in their task, and in the settings that can change a result."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from rlexp.reports.finding import Found, KeyPath

_TARGET = "_target_"
_BOOKKEEPING = (
    "name",
    "seed",
    "expect",
    "tensorboard",
    "environment.info_keys",
    "schedule.log_every",
    "schedule.checkpoint_every",
    "schedule.keep_checkpoints",
)
# These change the speed, so they count only if a sweep compares them.
_SPEED = ("device", "threads", "backend", "environment.workers", "environment.workers_on")
# How an environment is played. Its other settings say what the task is.
_NOT_THE_TASK = {"num_envs", "wrappers", "masks", "info_keys", "workers", "workers_on"}

Values = dict[str, Any]  # by dotted key; each is a number or text


def tasks_and_settings(runs: Sequence[Found]) -> tuple[list[str], list[Values]]:
    tasks, methods = zip(
        *(_split(_seedless(run.config, run.seed_paths)) for run in runs), strict=True
    )
    swept = frozenset().union(*{run.swept for run in runs})
    ignored = tuple(f"{key}." for key in (*_BOOKKEEPING, *_SPEED) if key not in swept & {*_SPEED})
    settings = [
        {key: value for key, value in values.items() if not f"{key}.".startswith(ignored)}
        for values in _flattened(methods)
    ]
    experiments = [(text(run.config.get("name")), agent_name(run)) for run in runs]
    _fill_in_newer_keys(settings, runs, experiments)
    task_settings = _flattened([{"environment": task} for task in tasks])
    _fill_in_newer_keys(task_settings, runs, [row.get("environment.id") for row in task_settings])
    return _task_names(task_settings), settings


def agent_name(run: Found) -> str:
    """Variants share a class, so the file that was chosen says more."""
    target = _section(run.config, "agent").get(_TARGET, "")
    return str(run.given.get("agent") or _class_name(target).lower())


def part_of(key: str) -> str:
    """The key that holds the class whose setting this is."""
    return key.rpartition(".")[0]


def text(value: Any) -> str:
    """A value as it would be typed on the command line."""
    if isinstance(value, dict):
        arguments = ",".join(f"{k}:{text(v)}" for k, v in value.items() if k != _TARGET)
        kind = _class_name(value.get(_TARGET, ""))
        return kind if kind and not arguments else f"{kind}{{{arguments}}}"
    if isinstance(value, list):
        return f"[{','.join(map(text, value))}]"
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return {None: "null", True: "true", False: "false"}[value] if _is_flag(value) else str(value)


def _is_flag(value: Any) -> bool:
    return value is None or isinstance(value, bool)


def _class_name(target: Any) -> str:
    return str(target).rpartition(".")[2]


def _seedless(value: Any, seed_paths: frozenset[KeyPath], path: KeyPath = ()) -> Any:
    """A setting such as environment.kwargs.seed=${seed} tells runs apart no more than the seed."""
    if path in seed_paths:
        return "(by seed)"
    if isinstance(value, dict):
        return {key: _seedless(item, seed_paths, (*path, key)) for key, item in value.items()}
    if isinstance(value, list):
        return [_seedless(item, seed_paths, (*path, place)) for place, item in enumerate(value)]
    return value


def _split(config: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Scores come from tests, so the task is what tests play. The rest is the method."""
    trained, tested = (_section(config, key) for key in ("environment", "test_environment"))
    task = {k: v for k, v in _overlaid(trained, tested).items() if k not in _NOT_THE_TASK}
    return task, config | {
        "environment": {k: v for k, v in trained.items() if k not in task or k in tested},
        "test_environment": {k: v for k, v in tested.items() if k not in task},
    }


def _section(config: dict[str, Any], key: str) -> dict[str, Any]:
    return config[key] if isinstance(config.get(key), dict) else {}


def _overlaid(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    return base | {
        key: _overlaid(_section(base, key), value) if isinstance(value, dict) else value
        for key, value in changes.items()
    }


def _flattened(trees: Sequence[dict[str, Any]]) -> list[Values]:
    rows: list[Values] = [{} for _ in trees]
    for key, values in _columns(dict(enumerate(trees)), ""):
        for row, value in values.items():
            rows[row][key] = value
    return rows


def _columns(values: dict[int, Any], path: str) -> Iterator[tuple[str, dict[int, Any]]]:
    """A key stays whole if it is not a section in every run, as with a rate that may be a ramp."""
    if not all(isinstance(value, dict) for value in values.values()):
        yield path, {row: _cell(value) for row, value in values.items()}
        return
    inner: dict[str, dict[int, Any]] = defaultdict(dict)
    for row, section in values.items():
        for key, value in section.items():
            inner[key][row] = value
    for key, column in inner.items():
        if key == _TARGET:
            yield path, {row: _class_name(target) for row, target in column.items()}
        else:
            yield from _columns(column, f"{path}.{key}".lstrip("."))


def _cell(value: Any) -> Any:
    return value if type(value) in (int, float) and value == value else text(value)


def _fill_in_newer_keys(rows: list[Values], runs: Sequence[Found], families: Sequence[Any]) -> None:
    """A run that is older than a setting behaved as its default does. That is taken to be the
    value in later runs of its family that were not given one, and have the same class of part.
    """
    usual: dict[Any, dict[tuple[str, Any], set[Any]]] = defaultdict(lambda: defaultdict(set))
    for family, row, run in zip(families, rows, runs, strict=True):
        given = tuple(f"{key}." for key in run.given if "." in key)
        for key, value in row.items():
            if not f"{key}.".startswith(given) and not _is_optional(key):
                usual[family][key, row.get(part_of(key))].add(value)
    for family, row in zip(families, rows, strict=True):
        for (key, part), values in usual[family].items():
            if row and len(values) == 1 and row.get(part_of(key)) == part:
                row.setdefault(key, *values)


def _is_optional(key: str) -> bool:
    """Whether a run of the present version may lack it too."""
    return ".kwargs." in key or key.startswith("test_environment.")


def _task_names(tasks: list[Values]) -> list[str]:
    """The id or class, and the settings that tell it from other tasks of that name."""
    kinds = [str(task.get("environment.id", task.get("environment", ""))) for task in tasks]
    variants: dict[str, dict[Any, Values]] = defaultdict(dict)
    for kind, task in zip(kinds, tasks, strict=True):
        variants[kind][frozenset(task.items())] = task
    shared = {kind: frozenset.intersection(*found) for kind, found in variants.items()}

    def name(kind: str, task: Values) -> str:
        own = sorted(task.items() - shared[kind])
        words = (f"{key.removeprefix('environment.')}={text(value)}" for key, value in own)
        return " ".join([kind, *words])

    return list(map(name, kinds, tasks))
