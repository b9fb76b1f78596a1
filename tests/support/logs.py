"""Logs for tests."""

import numpy as np
from gymnasium.spaces import Discrete

from rlexp.core.spaces import Spaces
from rlexp.core.steps import Transition
from rlexp.logs.episodes import Logs
from rlexp.logs.recording import record


def blank_logs(spaces, episodes=4, length=2):
    rows = episodes * length
    seen, ends = spaces.blank_observation(rows), np.arange(rows) % length == length - 1
    action, reward = spaces.actions.blank(rows), np.zeros(rows, np.float32)
    steps = Transition(seen, action, reward, ends, np.zeros(rows, bool), seen, {})
    return Logs("blank", spaces, steps, np.full(episodes, length), None)


class Either:
    """A behaviour that is all noise: with `explore` at 1, what it answers does not matter."""

    def __call__(self, observation):
        return np.zeros((len(next(iter(observation.values()))), 1), np.int64)


def played(task, steps=200, explore=1.0, seed=0, **settings):
    environment = task(task.Settings(num_envs=4, **settings))
    blank = environment.spaces.actions.blank(4)
    return record(environment, lambda observation: blank, explore, seed, 100, steps)


class Corridor:
    """Three steps among two rooms. An action picks the next room, and gets there 4 times in 5.
    The state is 2 * step + room, and a reward is 1 or 0.
    """

    spaces = Spaces(Discrete(8), Discrete(2))
    gamma = 0.9
    pays = np.array([[0.2, 0.5], [0.9, 0.1]])  # by room and action
    moves = np.array([[0.8, 0.2], [0.2, 0.8]])  # by action and next room
    behaviour = np.array([[0.4, 0.6], [0.5, 0.5]])  # by room and action
    # The policy under test goes to the other room. From the last step back, its values in rooms 0
    # and 1 are (0.5, 0.9), then (0.5 + 0.9 * 0.82, 0.9 + 0.9 * 0.58) = (1.238, 1.422).
    value = 0.5 + 0.9 * (0.2 * 1.238 + 0.8 * 1.422)
    # The behaviour is in room 1 with the chances 0, 0.56 and 0.44 * 0.56 + 0.56 * 0.5.
    step_reward = 0.5 + 0.4 * (0 + 0.56 + 0.5264) / 3

    @staticmethod
    def choose(observation, recall=None):
        return 1 - observation["observation"] % 2

    @staticmethod
    def recall(copies):
        return None

    @classmethod
    def logs(cls, episodes, rng):
        room, columns = np.zeros(episodes, int), []
        for step in range(3):
            action = (rng.random(episodes) < cls.behaviour[room, 1]).astype(int)
            reward = rng.random(episodes) < cls.pays[room, action]
            following = (rng.random(episodes) < cls.moves[action, 1]).astype(int)
            states = 2 * step + room, 2 * step + 2 + following
            columns.append((*states, action, reward, cls.behaviour[room, action]))
            room = following
        before, after, action, reward, chance = np.transpose(columns, (1, 2, 0)).reshape(5, -1)
        seen, then = {"observation": before}, {"observation": after}
        raw = Transition(seen, action[:, None], reward, after >= 6, after < 0, then)
        return Logs.checked("corridor", cls.spaces, raw, np.full(episodes, 3), chance, str)
