"""Mediocre policies of a line or two, whose logs the offline presets learn from."""

import numpy as np

from rlexp.core.steps import Observation
from rlexp.core.trees import Array


class CartPoleReflex:
    """Pushes the way that the pole is turning. It never looks at the cart, which drifts off."""

    def __call__(self, observation: Observation) -> Array:
        return (observation["observation"][:, 3:] > 0).astype(np.int64)


class PendulumPump:
    """Pushes along with the swing until the pendulum is near the top, and then steers for it, too
    softly to be sure of catching it.
    """

    def __call__(self, observation: Observation) -> Array:
        cosine, sine, speed = observation["observation"].T
        return np.where(cosine > 0.8, -3 * sine - 0.5 * speed, 0.5 * np.sign(speed))[:, None]
