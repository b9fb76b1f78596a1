"""TSPLIB's files: instances, and tours."""

import re
from pathlib import Path

import numpy as np

from rlexp.core.errors import RlexpError
from rlexp.core.trees import Array
from rlexp.core.wording import counted
from rlexp.domains.routing import distances
from rlexp.domains.routing.instances import Instance, check_size

_METRICS = {
    name: getattr(distances, name) for name in ["EUC_2D", "CEIL_2D", "ATT", "GEO", "EXPLICIT"]
}
_SECTION = re.compile(r"^[ \t]*(\w+_SECTION|EOF)\b[ \t]*:?", re.IGNORECASE | re.MULTILINE)
_FIELD = re.compile(r"^[ \t]*(\w+)[ \t]*[: \t][ \t]*(.*?)\s*$", re.MULTILINE)
_PI = 3.141592  # as the format defines it


def is_tsplib(head: str) -> bool:
    return bool(re.search(r"^\s*(NODE_COORD|EDGE_WEIGHT|TOUR)_(SECTION|TYPE)\b", head, re.I | re.M))


def read_instance(path: Path) -> Instance:
    fields, sections = _split(path)
    kind, name = fields.get("TYPE", "TSP").upper(), fields.get("EDGE_WEIGHT_TYPE", "").upper()
    if kind.split()[:1] != ["TSP"]:
        raise RlexpError(f"its TYPE is {kind}, and only TSP can be solved.")
    if name not in _METRICS:
        found = f"is {name}" if name else "is missing"
        raise RlexpError(f"its EDGE_WEIGHT_TYPE {found}. These are known: {', '.join(_METRICS)}.")
    if "FIXED_EDGES_SECTION" in sections:
        raise RlexpError("it has a FIXED_EDGES_SECTION, which cannot be kept to.")
    metric, title = _METRICS[name], fields.get("NAME") or path.stem
    needed = "EDGE_WEIGHT_SECTION" if metric == distances.EXPLICIT else "NODE_COORD_SECTION"
    if needed not in sections:
        raise RlexpError(f"it has no {needed}.")
    stated = fields.get("DIMENSION")
    if (stated is not None or metric == distances.EXPLICIT) and not (stated or "").isdecimal():
        raise RlexpError(
            f"its DIMENSION should be the number of cities, not {stated or 'missing'}."
        )
    count = int(stated) if stated else None
    if count is not None:
        check_size(count, metric)

    if metric == distances.EXPLICIT:
        assert count is not None
        matrix = _matrix(_numbers(sections, needed), count, fields.get("EDGE_WEIGHT_FORMAT", ""))
        shown = sections.keys() & {"DISPLAY_DATA_SECTION", "NODE_COORD_SECTION"}
        drawn_at = _cities(sections, min(shown), count)[1] if shown else None
        return Instance.checked(matrix, metric, name=title, measured=name, drawn_at=drawn_at)
    numbers, places = _cities(sections, needed, count)
    if metric == distances.GEO:
        degrees = np.trunc(places)
        places = _PI * (degrees + 5 * (places - degrees) / 3) / 180
    return Instance.checked(places, metric, name=title, measured=name, numbers=numbers)


def read_tour(path: Path) -> Array:
    """The cities' numbers, in order."""
    numbers = _numbers(_split(path)[1], "TOUR_SECTION").astype(np.int64)
    return numbers[np.minimum.accumulate(numbers) >= 0]


def tour_file(instance: Instance, tour: Array) -> str:
    numbers = tour + 1 if instance.numbers is None else instance.numbers[tour]
    fields = {
        "NAME": f"{' '.join(instance.name.split())}.tour",
        "COMMENT": f"Length = {instance.length(tour):.15g}",
        "TYPE": "TOUR",
        "DIMENSION": len(tour),
    }
    header = [f"{key} : {value}" for key, value in fields.items()]
    return "\n".join([*header, "TOUR_SECTION", *map(str, numbers.tolist()), "-1", "EOF", ""])


def _split(path: Path) -> tuple[dict[str, str], dict[str, str]]:
    # Only names and comments can hold anything but ASCII.
    header, *rest = _SECTION.split(path.read_text("utf-8-sig", errors="replace"))
    names = [name.upper() for name in rest[::2]]
    if len(set(names) - {"EOF"}) < len(names) - names.count("EOF"):
        raise RlexpError("it has a section twice, as if it held two instances.")
    fields = {key.upper(): value for key, value in _FIELD.findall(header)}
    return fields, dict(zip(names, rest[1::2], strict=True))


def _numbers(sections: dict[str, str], name: str) -> Array:
    lines = (line for line in sections[name].splitlines() if not line.lstrip().startswith("#"))
    try:
        return np.concatenate([[], *(np.array(line.split(), float) for line in lines)])
    except ValueError as error:
        word = str(error).rpartition(": ")[2]
        raise RlexpError(f"its {name} holds {word}, which is not a number.") from None


def _cities(sections: dict[str, str], name: str, count: int | None) -> tuple[Array, Array]:
    """Their numbers and coordinates, in the order of the numbers."""
    values = _numbers(sections, name)
    if len(values) != 3 * (len(values) // 3 if count is None else count):
        cities = "each city" if count is None else f"each of the {count:,} cities of its DIMENSION"
        raise RlexpError(
            f"its {name} has {counted(len(values), 'value')}, but needs a number, an x and a y "
            f"for {cities}."
        )
    rows = values.reshape(-1, 3)
    numbers, first = np.unique(rows[:, 0], return_index=True)
    whole = (numbers >= 0) & (numbers < 2**53) & (numbers == numbers.round())
    if len(numbers) < len(rows) or not whole.all():
        raise RlexpError(f"in its {name}, each city needs a whole number of its own.")
    return numbers.astype(np.int64), rows[first, 1:]


def _matrix(values: Array, count: int, layout: str) -> Array:
    match = re.fullmatch(r"FULL_MATRIX|(UPPER|LOWER)_(DIAG_)?(ROW|COL)", layout.upper())
    if not match:
        raise RlexpError(f"its EDGE_WEIGHT_FORMAT, {layout or 'none'}, is not one of TSPLIB's.")
    side, diagonal, along = match.groups()
    given = np.tri(count, k=(0 if diagonal else -1) if side else count, dtype=bool)
    if (side == "UPPER") == (along == "ROW"):  # the lower columns are the upper rows
        given = given.T
    if len(values) != given.sum():
        raise RlexpError(
            f"it has {counted(len(values), 'distance')}, but {count:,} cities need "
            f"{given.sum():,} as {layout}."
        )
    matrix = np.zeros((count, count))
    matrix.T[given] = values
    matrix[given] = values
    return matrix
