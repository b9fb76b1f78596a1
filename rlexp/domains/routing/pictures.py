"""Tours, and where the upper level would like to grow them."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rlexp.core.trees import Array
from rlexp.domains.routing.fragments import Solver
from rlexp.domains.routing.growing import GrowingTour, grow
from rlexp.reports.figures import COLORS, GREY, as_file, styled

_CONTRAST = 1e5  # between the darkest and the lightest cell
_POINTS_A_LINE = 10_000  # matplotlib refuses to draw one line that is much longer


def whole_tour(points: Array, tour: Array, title: str, format: str) -> bytes:
    with styled():
        figure, axes = _blank(title)
        _draw_tour(axes, points, tour)
        return as_file(figure, format)


def half_way(tour: GrowingTour, upper: Any, solver: Solver) -> dict[str, bytes]:
    """The tour and the heat map, at the step that brings half of the cities in."""
    while True:
        heat, point = upper.preference(tour), upper(tour)
        stretch, new = tour.cut(point)
        if 2 * (tour.missing - len(new)) <= len(tour.points):
            pictures = {"tour": _step(tour, point, stretch, new)}
            return pictures if heat is None else pictures | {"heat_map": heat_map(tour, heat)}
        grow([tour], [point], solver)


def heat_map(tour: GrowingTour, preference: Array) -> bytes:
    with styled():
        figure, axes = _blank("Where the upper level would grow the tour")
        shown = preference.clip(preference.max() / _CONTRAST)
        heat = axes.imshow(shown, "Oranges", "log", origin="lower", extent=(0, 1, 0, 1))
        _draw_tour(axes, tour.points, tour.order())
        figure.colorbar(heat, shrink=0.7, format="%g", label="the chance of each cell")
        return as_file(figure, "png")


def _step(tour: GrowingTour, point: Array, stretch: Array, new: Array) -> bytes:
    points, size = tour.points, _line_width(tour.points)
    with styled():
        figure, axes = _blank("One step")
        _draw_tour(axes, points, tour.order())
        axes.plot(*points[stretch].T, color=COLORS[1], linewidth=2.5 * size, label="its stretch")
        axes.plot(*points[new].T, ".", color=COLORS[2], markersize=5 * size, label="new cities")
        axes.plot(*point, "*", color=COLORS[-1], markersize=12, label="chosen point", clip_on=False)
        figure.legend(loc="outside lower center", ncols=3)
        return as_file(figure, "png")


def _blank(title: str) -> tuple[Figure, Axes]:
    figure = Figure((5.5, 5.5), layout="constrained")
    axes = figure.subplots()
    axes.set(title=title, aspect="equal")
    axes.set_axis_off()
    return figure, axes


def _draw_tour(axes: Axes, points: Array, tour: Array) -> None:
    size, closed = _line_width(points), points[np.append(tour, tour[0])]
    axes.plot(*points.T, ".", color=GREY, markersize=3 * size, markeredgewidth=0)
    for start in range(0, len(tour), _POINTS_A_LINE):
        axes.plot(*closed[start : start + _POINTS_A_LINE + 1].T, color=COLORS[0], linewidth=size)


def _line_width(points: Array) -> float:
    return min(1.2, 30 / len(points) ** 0.5)
