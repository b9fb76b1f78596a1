"""What a policy buys, and what accuracy money buys."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from rlexp.core.trees import Array
from rlexp.domains.acquisition.datasets import Rows
from rlexp.domains.acquisition.networks import Attention
from rlexp.learning.step import run_eagerly
from rlexp.networks.policy import Policy
from rlexp.reports.figures import COLORS, as_file, styled

_MOST_TESTS, _MOST_TURNS, _LONGEST_NAME, _ROWS_FOR_ATTENTION = 30, 20, 32, 1000


def purchases(policy: Policy, rows: Rows, turns: Array) -> bytes:
    """`turns` says for each row when each test was bought, from 1, or 0 if it was not."""
    network: Any = policy.network
    shares = (turns > 0).mean(0)
    shown = np.lexsort((turns.sum(0), -shares))[:_MOST_TESTS]
    last = int(np.clip(turns.max(), 1, _MOST_TURNS))
    places = turns[:, shown, None].clip(max=last) == np.arange(1, last + 1)
    by_turn = places.sum(0) / places.sum((0, 2))[:, None].clip(1)
    attends = isinstance(network.encoder, Attention)

    with styled(), warnings.catch_warnings(action="ignore"):  # of letters that the font lacks
        figure = Figure((7 + 2 * attends, 1.3 + 0.2 * len(shown)), layout="constrained")
        often, when, *others = figure.subplots(1, 2 + attends, sharey=True)
        often.barh(range(len(shown)), shares[shown], color=COLORS[0])
        often.set_yticks(range(len(shown)), [network.shop.names[n][:_LONGEST_NAME] for n in shown])
        often.set(xlabel="test rows that buy it", xlim=(0, 1))
        often.xaxis.set_major_formatter(PercentFormatter(1))
        extent = 0.5, last + 0.5, len(shown) - 0.5, -0.5
        grid = when.imshow(by_turn, "Blues", aspect="auto", extent=extent, vmin=0)
        when.set_xlabel("its place in the order" + f" ({last} or later)" * int(turns.max() > last))
        when.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        when.grid(False)
        figure.colorbar(grid, format=PercentFormatter(1), label="of its purchases")
        for axes in others:
            axes.barh(range(len(shown)), _attention(policy, rows, turns)[shown], color=COLORS[1])
            axes.set_xlabel("attention, when bought")
        return as_file(figure, "png")


def _attention(policy: Policy, rows: Rows, turns: Array) -> Array:
    network: Any = policy.network
    values, bought = rows.values[:_ROWS_FOR_ATTENTION], turns[:_ROWS_FOR_ATTENTION] > 0
    seen = network.shop.observe(values, bought, np.zeros(len(values)))
    _, weights = run_eagerly(network.encoder.read, policy.device, seen)
    return np.bincount(network.shop.test_of, weights.sum(0)) / bought.sum(0).clip(1)


def accuracy_against_cost(points: pd.DataFrame, format: str) -> bytes:
    with styled():
        figure = Figure((5.5, 3.4), layout="constrained")
        axes = figure.subplots()
        for (method, own), color in zip(points.groupby("method", sort=False), COLORS, strict=False):
            own = own.sort_values("cost")
            axes.plot(own["cost"], own["accuracy"], "o-", color=color, label=method, markersize=4)
        axes.set(xlabel="mean cost of a test row", ylabel="accuracy on the test rows")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.legend(loc="lower right")
        return as_file(figure, format)
