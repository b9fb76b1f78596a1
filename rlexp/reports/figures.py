"""Tables drawn with matplotlib, without touching its global state."""

import io
import re
import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, PercentFormatter

# Okabe and Ito's colours, which colour-blind readers can tell apart, with wine for their yellow.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#882255", "#000000")
GREY = "#9aa3ad"
_MARKERS = dict(zip(COLORS, "os^Dv<>P", strict=True))  # for print without colour
_AXIS_LABELS = {
    "steps": "environment steps",
    "steps or updates": "environment steps, or updates for runs from logs",
}
_SIZE = (5.5, 3.2)  # inches: the text width of a one-column paper
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a name may hold $
    "font.size": 9,
    "pdf.fonttype": 42,  # TrueType: publishers refuse Type 3
    "svg.fonttype": "none",
    "svg.hashsalt": "rlexp",
    "savefig.dpi": 300,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#666666",
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8eaed",
    "legend.frameon": False,
}
_UNDATED: dict[str, dict[str, None]] = {
    "svg": dict.fromkeys(["Date", "Creator", "Format", "Type"]),
    "pdf": {"CreationDate": None},
    "png": {},
}

Colors = Mapping[str, str]  # by group; the rest are grey


@contextmanager
def styled() -> Iterator[None]:
    """Figures are made and saved inside this."""
    with matplotlib.style.context(["default", _STYLE]):
        yield


def curves(table: pd.DataFrame, colors: Colors, over: str, label: str) -> Figure:
    figure, axes = _blank(_AXIS_LABELS.get(over, over), label)
    for group, own in _best_on_top(table):
        x, y = own["x"].to_numpy(), own["mean"].to_numpy()
        style = _band(axes, x, own, colors.get(group))
        going = (own["ended"] == 0).sum()
        axes.plot(x[:going], y[:going], markevery=max(1, going // 8), **style)
        if going < len(x):
            style.update(linestyle=(0, (2, 1.2)), marker="")
            axes.plot(x[going - 1 :], y[going - 1 :], **style)
    axes.set_xlim(left=0)
    if table["x"].max() >= 10_000:
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    return _with_legend(figure, table["group"].unique(), colors)


def profiles(table: pd.DataFrame, colors: Colors, measure: str, sign: int) -> Figure:
    figure, axes = _blank(measure, f"runs that score {'higher' if sign > 0 else 'lower'}")
    worst, best = table["threshold"].iloc[[0, -1]]
    margin = sign * (abs(best - worst) or abs(best) or 1) / 25
    for group, own in _best_on_top(table):
        x = np.r_[worst - margin, own["threshold"], best + margin]
        share = {name: np.r_[1, own[name], 0] for name in ("share", "low", "high")}
        style = _band(axes, x, share, colors.get(group), step="post")
        axes.step(x, share["share"], where="post", markevery=0.25, **style)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return _with_legend(figure, table["group"].unique(), colors)


def intervals(
    names: Sequence[str],
    estimates: pd.DataFrame,
    colors: Colors,
    label: str,
    even: float | None = None,
) -> Figure:
    """A row for each name. `estimates` has the columns of a value and of its two ends."""
    wrapped = [_wrapped(name) for name in names]
    lines = max(name.count("\n") + 1 for name in wrapped)
    figure, axes = _blank(label, "", height=0.7 + len(names) * (0.07 + 0.14 * lines))
    value, low, high = estimates.to_numpy(float).T
    rows, shades = np.arange(len(names)), [colors.get(name, "#555f6b") for name in names]
    axes.hlines(rows, low, high, shades, lw=6, alpha=0.4)
    axes.scatter(value, rows, 22, shades, zorder=3)
    axes.set_yticks(rows, wrapped)
    axes.set_ylim(len(names) - 0.4, -0.6)
    if even is not None:
        axes.axvline(even, color="#666666", lw=0.8, ls="--")
        axes.set_xlim(-0.02, 1.02)
    return figure


def as_svg(figure: Figure) -> str:
    """For the page, which has a legend of its own."""
    figure.legends.clear()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the browser draws the text, in its fonts
        svg = _saved(figure, "svg").decode()
    return re.sub(r'<path d="[^"]*"', _shortened, svg[svg.index("<svg") :])


def as_file(figure: Figure, format: str) -> bytes:
    return _saved(figure, format, bbox_inches="tight")


def _shortened(path: re.Match[str]) -> str:
    """A tenth of a point is fine enough, and halves the page."""
    return re.sub(r"(?<=\.\d)\d+|\n", "", path[0])


def _saved(figure: Figure, format: str, **options: Any) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format=format, metadata=_UNDATED[format], **options)
    return file.getvalue()


def _blank(x_label: str, y_label: str, height: float = _SIZE[1]) -> tuple[Figure, Axes]:
    figure = Figure((_SIZE[0], height), layout="constrained")
    return figure, figure.add_subplot(xlabel=_wrapped(x_label, 70), ylabel=_wrapped(y_label))


def _best_on_top(table: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    return reversed(list(table.groupby("group", sort=False)))


def _band(axes: Axes, x: Any, ends: Any, color: str | None, **options: Any) -> dict[str, Any]:
    """Shade a contender's interval, and give the style of its line."""
    if color:
        axes.fill_between(x, ends["low"], ends["high"], color=color, alpha=0.16, lw=0, **options)
    return _line_style(color)


def _line_style(color: str | None) -> dict[str, Any]:
    if not color:
        return {"color": GREY, "lw": 0.6, "alpha": 0.6, "zorder": 0.9}
    return {"color": color, "lw": 1.6, "marker": _MARKERS[color], "ms": 3.5}


def _with_legend(figure: Figure, groups: Sequence[str], colors: Colors) -> Figure:
    named = {_wrapped(group): colors.get(group) for group in groups if group in colors}
    if others := sum(group not in colors for group in groups):
        named[f"{others} more"] = None
    widest = max(len(line) for name in named for line in name.split("\n"))
    figure.legend(
        [Line2D([], [], **_line_style(color)) for color in named.values()],
        list(named),
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        ncols=max(1, 80 // (widest + 8)),
    )
    return figure


def _wrapped(name: str, width: int = 36) -> str:
    return textwrap.fill(name, width, max_lines=4, placeholder=" …")
