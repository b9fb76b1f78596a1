"""Cities from a table of coordinates, as people save one."""

import re
from pathlib import Path

import numpy as np

from rlexp.core.cells import Decimal, key
from rlexp.core.errors import RlexpError
from rlexp.core.tables import Table, read_table
from rlexp.core.trees import Array
from rlexp.core.wording import listed
from rlexp.domains.routing.distances import GREAT_CIRCLE
from rlexp.domains.routing.instances import Instance

_X, _Y, _Z = ("x", "easting"), ("y", "northing"), ("z",)
_NORTH, _EAST = ("latitude", "lat"), ("longitude", "lon", "lng", "long")


def read_cities(path: Path, decimal: Decimal | None = None) -> Instance:
    table = read_table(path, (*_X, *_Y, *_NORTH, *_EAST), decimal=decimal)
    x, y, z, north, east = (_called(table, names) for names in (_X, _Y, _Z, _NORTH, _EAST))
    if x and y:
        if z and np.nanstd(np.append(table.numbers(z), table.numbers(z)[:1])) > 0:
            raise RlexpError(f"it has a column {z}, but cities must lie in a plane.")
        return Instance.checked(_coordinates(table, [x, y]), name=path.stem)
    if north and east:
        degrees = _coordinates(table, [north, east])
        for row, column in np.argwhere(np.abs(degrees) > (90, 360))[:1]:
            found = f"{degrees[row, column]:g} as its {(north, east)[column]}"
            raise RlexpError(f"city {row + 1} has {found}, which is no angle in degrees.")
        return Instance.checked(np.radians(degrees), GREAT_CIRCLE, name=path.stem)
    return Instance.checked(_coordinates(table, _unnamed(table)), name=path.stem)


def _called(table: Table, names: tuple[str, ...]) -> str | None:
    """The column with one of these as a word of its name, as in "X (km)" or "stop_lat"."""
    exact = [column for column in table.frame if key(column) in names]
    found = exact or [c for c in table.frame if {*re.split(r"[\W_]+", key(c))} & {*names}]
    if len(found) > 1:
        raise RlexpError(f"any of {listed(found)} could be its {names[0]}. Rename all but one.")
    return found[0] if found else None


def _unnamed(table: Table) -> list[str]:
    """Two columns of numbers, after any that counts the rows."""
    numeric = [column for column in table.frame if np.isfinite(table.numbers(column)).any()]
    if len(numeric) == 3 and (np.diff(np.sort(table.numbers(numeric[0]))) == 1).all():
        del numeric[0]
    if len(numeric) != 2:
        raise RlexpError(
            f"it has {len(numeric)} columns of numbers, where two belong. Head the coordinates "
            "x and y, or latitude and longitude."
        )
    return numeric


def _coordinates(table: Table, columns: list[str]) -> Array:
    values = np.column_stack([table.numbers(column) for column in columns])
    for row, column in np.argwhere(~np.isfinite(values))[:1]:
        cell = table.frame[columns[column]].iloc[row]
        found = cell if table.strays(columns[column])[row] else "nothing"
        raise RlexpError(f"city {row + 1} has {found} in the column {columns[column]}.")
    labelled = any(
        key(cell).startswith(("total", "sum")) for cell in table.frame[-1:].to_numpy().flat
    )
    return values[:-1] if labelled and np.allclose(values[-1], values[:-1].sum(0)) else values
