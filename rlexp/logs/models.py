"""Models of rewards and of a policy's Q-values, from the nearest logged steps.

A step is taken to earn what its neighbours earned, and to move as they moved. Each value is thus
an average of others, so fitting cannot diverge, as it can with a network or linear features. With
discrete states it is exact tabular evaluation.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from rlexp.core.spaces import Leaf
from rlexp.core.steps import Observation
from rlexp.core.trees import Array, split, take
from rlexp.logs.episodes import Logs

_STEPS_AVERAGED, _STATES_AVERAGED = 5, 3
_WIDEST = 24
_SAME = 1e-6
_OFFSET = np.pi  # while denormals are flushed, as in a run, KDTree crashes on splitting at 0
_MOST_SWEEPS, _TOLERANCE = 5000, 1e-6
_ROWS_AT_ONCE = 512


class Worth(NamedTuple):
    reward: Array
    q: Array


class Neighbours:
    """Distinct points, each standing for all the rows that are at it."""

    def __init__(self, points: Array, averaged: int) -> None:
        self.points, self.first_rows, self.of_row, self.counts = np.unique(
            points.round(9), axis=0, return_index=True, return_inverse=True, return_counts=True
        )
        self.tree = KDTree(self.points + _OFFSET)
        # In many dimensions the very nearest are slow to find, and hardly nearer than others.
        self.roughness = max(1, points.shape[1] / 4)
        self.ranks = np.arange(min(averaged, len(self.points))) + 1

    @property
    def spacing(self) -> float:
        """The usual distance from a point to the furthest of its neighbours."""
        rank = min(_STEPS_AVERAGED, len(self.points))
        return float(np.median(self.tree.query(self.tree.data, [rank], self.roughness)[0])) or 1.0

    def around(self, places: Array) -> csr_array:
        """Each place's weights on the points. One that is at a point needs no others."""
        distances, points = self.tree.query(places + _OFFSET, self.ranks, self.roughness)
        weights = self.counts[points] * ((distances < _SAME) | (distances[:, :1] >= _SAME))
        shares = weights / weights.sum(1, keepdims=True)
        rows, ranks = shares.nonzero()
        shape = len(places), len(self.points)
        return csr_array((shares[rows, ranks], (rows, points[rows, ranks])), shape)


class Models:
    def __init__(self, logs: Logs, gamma: float, rng: np.random.Generator) -> None:
        self.spaces, self.gamma = logs.spaces, gamma
        steps = logs.steps
        sample = take(steps, rng.integers(len(logs), size=_ROWS_AT_ONCE))
        self.projection = _projection(self._vectors(sample.observation), rng)
        self.states = Neighbours(self._place(steps.next_observation), _STATES_AVERAGED)
        self.seen = take(steps.next_observation, self.states.first_rows)
        # Another action counts for about as much as the next state along, however dense they are.
        actions = self.spaces.actions.as_vector(sample.action)
        self.action_projection = self.states.spacing * _projection(actions, rng)

        before = self._place(steps.observation)
        self.steps = Neighbours(self._with_action(before, steps.action), _STEPS_AVERAGED)
        self.origins = before[self.steps.first_rows]

        pairs, counts, goes_on = self.steps.of_row, self.steps.counts, ~steps.terminated
        self.rewards = np.bincount(pairs, steps.reward) / counts
        self.successors = csr_array(  # the chances, from each distinct step to each state
            (1 / counts[pairs[goes_on]], (pairs[goes_on], self.states.of_row[goes_on])),
            (len(counts), len(self.states.points)),
        )

    def fit(self, best: Callable[[Observation], Array]) -> Array:
        """Fitted Q evaluation of the policy that takes the `best` actions: each state's value."""
        reward, onward = self._outcomes(self.seen, best(self.seen))
        values = np.zeros(len(reward))
        for _ in range(_MOST_SWEEPS):
            earlier, values = values, reward + onward @ values
            if np.abs(values - earlier).max() <= _TOLERANCE * np.abs(values).max():
                break
        return values

    def worth(self, observation: Observation, action: Array, values: Array) -> Worth:
        reward, onward = self._outcomes(observation, action)
        return Worth(reward, reward + onward @ values)

    def _outcomes(self, observation: Observation, action: Array) -> tuple[Array, csr_array]:
        """Each step's reward, and its discounted chances of reaching each state."""
        places = self._place(observation)
        near = self.steps.around(self._with_action(places, action)).tocoo()
        ways = self.successors[near.col].tocoo()  # one for each neighbour and what followed it
        rows, like = near.row[ways.row], near.col[ways.row]
        landing = self.states.around(
            self.states.points[ways.col] + (places[rows] - self.origins[like])
        )
        chances = self.gamma * near.data[ways.row] * ways.data
        taken = csr_array((chances, (rows, np.arange(len(rows)))), (len(places), len(rows)))
        return near @ self.rewards, taken @ landing

    def _place(self, observation: Observation) -> Array:
        pieces = split(observation, _ROWS_AT_ONCE)
        return np.concatenate([self._vectors(piece) @ self.projection for piece in pieces])

    def _vectors(self, observation: Observation) -> Array:
        leaves = self.spaces.leaves
        return np.hstack([_vector(leaves[key], observation[key]) for key in leaves], dtype=float)

    def _with_action(self, places: Array, action: Array) -> Array:
        return np.hstack([places, self.spaces.actions.as_vector(action) @ self.action_projection])


def _vector(leaf: Leaf, values: Array) -> Array:
    hot = [values[:, part, None] == np.arange(size) for part, size in enumerate(leaf.sizes)]
    return np.hstack(hot) if hot else values.reshape(len(values), -1)


def _projection(sample: Array, rng: np.random.Generator) -> Array:
    """Standardises rows like these, and mixes wide ones down at random."""
    spread, width = sample.std(0, dtype=float), sample.shape[1]
    mixing = np.eye(width) if width <= _WIDEST else rng.normal(0, width**-0.5, (width, _WIDEST))
    return mixing / np.where(spread > _SAME, spread, 1)[:, None]
