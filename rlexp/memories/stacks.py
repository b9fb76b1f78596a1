"""Stacks of frames, rebuilt from the ring's single ones."""

import numpy as np

from rlexp.core.errors import RlexpError
from rlexp.core.history import History
from rlexp.core.state import Stateful
from rlexp.core.steps import MASK, Observation
from rlexp.core.trees import Array
from rlexp.memories.ring import Ring


class Stacks(Stateful):
    saved = ("broken",)

    def __init__(self, history: History, ring: Ring) -> None:
        least = (history.reach + 1) * ring.copies
        if ring.capacity < least:
            raise RlexpError(f"memory.capacity must be {least:,} or more, to hold these frames.")
        self.history = history
        self.broken = np.zeros(ring.capacity, bool)  # rows whose past is partly overwritten

    def make_room(self, ring: Ring) -> Array:
        """Call before the ring's next step. Gives the rows that will then lack their past."""
        places = np.arange(ring.added, ring.added + ring.copies)
        oldest = places[places >= ring.capacity] % ring.capacity
        paths, real = ring.paths(oldest, self.history.reach + 1)
        self.broken[paths[real]] = True
        self.broken[oldest] = False
        return paths[real]

    def frames(self, ring: Ring, rows: Array, after: bool) -> tuple[Observation, Array, Array]:
        """What `History.stack` takes, for the observations before or `after` these rows' steps."""
        history, stored = self.history, ring.rows
        ages = np.array(history.ages) - after  # counted from the row's own observation
        for_each_frame = rows[..., None].repeat(len(ages), -1)
        earlier, _ = ring.backwards(for_each_frame[..., :-1], ages[:-1])
        frames = ring.read(stored.next_observation if after else stored.observation, rows)
        past = ring.read({key: stored.observation[key] for key in frames if key != MASK}, earlier)
        for key in history.of_frames.leaves:
            frames[key] = np.concatenate(
                [past[key], np.expand_dims(frames[key], rows.ndim)], rows.ndim
            )
        actions = np.zeros(0)
        if history.settings.with_actions:
            taken = stored.action[ring.backwards(for_each_frame, ages + 1)[0]]
            actions = history.spaces.actions.as_vector(taken)
        return frames, actions, ring.backwards(rows, history.reach)[1][..., None] + after
