"""Logs for tests."""

import numpy as np

from rlexp.core.steps import Transition
from rlexp.logs.episodes import Logs


def blank_logs(spaces, episodes=4, length=2):
    rows = episodes * length
    seen, ends = spaces.blank_observation(rows), np.arange(rows) % length == length - 1
    action, reward = spaces.actions.blank(rows), np.zeros(rows, np.float32)
    steps = Transition(seen, action, reward, ends, np.zeros(rows, bool), seen, {})
    return Logs("blank", spaces, steps, np.full(episodes, length), None)
