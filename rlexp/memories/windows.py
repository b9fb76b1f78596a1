"""Replaying stretches of episodes, for recurrent policies and for traces.

An episode is cut into windows of one length, from its start. In a batch the windows lie side by
side, step by step, and rows past an episode's end have no weight.
"""

import numpy as np

from rlexp.core.steps import MASK, PICKS, STATE, Batch
from rlexp.core.trees import Array, map_leaves
from rlexp.memories.replay import ReplayMemory


def windows(ring: ReplayMemory, drawn: Array, weights: Array, length: int) -> tuple[Array, Array]:
    """The rows of the windows that hold the drawn rows, [batches, windows], and their weights."""
    if length == 1:
        return drawn, weights
    first, _ = ring.backwards(drawn, ring.backwards(drawn)[1] % length)
    while ring.stacks and (broken := ring.stacks.broken[first]).any():
        first[broken] = ring.following[first[broken]]
    paths, real = ring.paths(first, length)
    # A window is drawn as often as it has rows, so each of them counts for that much less.
    shares = real * length / real.sum(-1, keepdims=True)
    return _step_by_step(paths), _step_by_step(weights[..., None] * shares)


def as_sequences(ring: ReplayMemory, batch: Batch, rows: Array, length: int, n_step: int) -> Batch:
    """Give a recurrent policy what led to each observation and next observation.

    It starts each window from the state that it had when it acted.
    """
    count = rows.shape[1] // length
    start = {STATE: batch.extras[STATE][:, :count]}
    paths, real = ring.paths(rows[:, :count], length + n_step - 1)
    extended = map_leaves(
        lambda first, later: np.concatenate([first[:, :count], later], axis=1),
        batch.observation,
        ring.observed(_step_by_step(paths), after=True),
    )
    reached = np.minimum(np.arange(length) + n_step, real.sum(-1, keepdims=True))
    extended[PICKS] = _step_by_step(reached * count + np.arange(count)[:, None])
    if MASK in extended:
        extended[MASK] = batch.next_observation[MASK]
    return batch._replace(
        observation=batch.observation | start,
        next_observation=extended | start,
        extras={key: values for key, values in batch.extras.items() if key != STATE},
    )


def _step_by_step(values: Array) -> Array:
    """From [batches, windows, steps] to [batches, rows]."""
    return values.swapaxes(1, 2).reshape(len(values), -1)
