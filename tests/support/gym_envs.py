"""Small, odd Gymnasium environments, and ways to drive the adapter. Workers import this file, so
it must not import torch.
"""

import itertools
import os
import random
import sys
import time
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces

from rlexp.core.steps import MASK
from rlexp.core.streams import EpisodeSeeds, Purpose
from rlexp.environments.gym import GymEnvironment


def named(cls):
    return f"{__name__}:{cls.__name__}"


def chosen(cls):
    return ["environment=gym", f"environment.id={named(cls)}"]


def started(id, seed=0, purpose=Purpose.TRAINING, **settings):
    id = id if isinstance(id, str) else named(id)
    environment = GymEnvironment(GymEnvironment.Settings(id=id, **settings))
    environment.reset(EpisodeSeeds(seed, purpose))
    return environment


def play(environment, steps, seed=0):
    """All that random legal actions bring, as comparable values."""
    rng, actions, seen = np.random.default_rng(seed), environment.spaces.actions, []
    for _ in range(steps):
        mask = environment.observation.get(MASK)
        step, episodes = environment.step(actions.random(rng, environment.copies, mask))
        arrays = *step.observation.values(), *step.next_observation.values(), *step[2:5]
        seen.append(([array.tobytes() for array in arrays], episodes))
    return seen


class Toy(gymnasium.Env):
    observation_space = spaces.Box(-np.inf, np.inf, (2,))
    action_space = spaces.Discrete(2)
    length = 5

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t = 0
        self.begin()
        return self.observe(), self.info()

    def step(self, action):
        self.t += 1
        reward = self.earn(action)
        return self.observe(), reward, self.t >= self.length, False, self.info()

    def begin(self):
        pass

    def earn(self, action):
        return 1.0

    def observe(self):
        return np.array([self.t, 0], np.float32)

    def info(self):
        return {}


class Counting(Toy):
    """Observes (episode, t) in one reused array, and earns the number of its real steps."""

    def __init__(self):
        self.episode = self.calls = 0
        self.seen = np.zeros(2)

    def begin(self):
        self.episode += 1
        self.length = int(self.np_random.choice([2, 3, 5]))

    def earn(self, action):
        self.calls += 1
        return np.array([self.calls])

    def observe(self):
        self.seen[:] = self.episode, self.t
        return self.seen


class OwnGenerators(Toy):
    def __init__(self):
        self.python, self.numpy = random.Random(), np.random.default_rng()

    def observe(self):
        return [self.python.gauss(), self.numpy.random()]


class GlobalGenerators(Toy):
    def observe(self):
        return [random.gauss(), np.random.normal()]

    def earn(self, action):
        return random.random() + np.random.rand()


class Endless(Toy):
    length = np.inf

    def begin(self):
        self.state = np.zeros(4)
        self.visible = self.state[1:3]

    def earn(self, action):
        self.state += self.np_random.random(4) * action
        return 0

    def observe(self):
        return self.visible


class Hidden(Toy):
    """Carries state that no snapshot can see."""

    def __init__(self):
        self.ticks = itertools.count()

    def earn(self, action):
        return next(self.ticks)


class ShortOrLong(Toy):
    def begin(self):
        self.length = self.np_random.choice([1, 100])


class Reporting(Toy):
    def info(self):
        return {"a": self.t, "b": np.array([self.t]), "c": self.t, "text": "word"}


class OneLegal(Toy):
    """One action of 2,000 is legal and the rest raise. The last mask has nothing legal."""

    action_space = spaces.Discrete(2000)

    def __init__(self, through="info"):
        self.through = through
        if through == "method":
            self.action_masks = self.mask
        if through == "observation":
            parts = {"x": Toy.observation_space, MASK: spaces.MultiBinary(2000)}
            self.observation_space = spaces.Dict(parts)

    def begin(self):
        self.legal = self.np_random.integers(2000)

    def earn(self, action):
        assert action == self.legal, "illegal move"
        self.begin()
        return 1.0

    def mask(self):
        return (np.arange(2000) == self.legal) & (self.t < self.length)

    def observe(self):
        seen = super().observe()
        return {"x": seen, MASK: self.mask()} if self.through == "observation" else seen

    def info(self):
        return {MASK: self.mask()} if self.through == "info" else {}


def _box(low, high, dtype=np.float32):
    return spaces.Box(np.array(low, dtype), np.array(high, dtype), dtype=dtype)


_LARGEST = np.finfo(np.float32).max
SPACES = {
    "vector": _box([-1, -1], [1, 1]),
    "two": spaces.Discrete(2),
    "shifted": spaces.Discrete(3, start=-5),
    "multi": spaces.MultiDiscrete([2, 3], start=[1, -1]),
    "binary": spaces.MultiBinary(3),
    "nested": spaces.Dict(a=spaces.Dict(b=spaces.Discrete(2)), c=spaces.Tuple([_box([0], [1])])),
    "offset": _box([0, -3], [10, -1]),
    "equal": _box([2, 0], [2, 1]),
    "infinite": _box([-np.inf, 0], [np.inf, np.inf]),
    "largest": _box([-_LARGEST], [_LARGEST]),
    "double": _box([0, 0], [0.1, 0.3], np.float64),
    "sequence": spaces.Sequence(spaces.Discrete(2)),
}
IMAGES = {
    "x".join(map(str, shape)): spaces.Box(0, 255, shape, np.uint8)
    for shape in [(7, 7, 3), (84, 84), (84, 84, 3), (3, 84, 84), (4, 84, 84)]
}


class AnySpaces(Toy):
    def __init__(self, observations="vector", actions="two"):
        self.observation_space = (SPACES | IMAGES)[observations]
        self.action_space = SPACES[actions]

    def begin(self):
        self.observation_space.seed(self.np_random_seed)

    def earn(self, action):
        assert self.action_space.contains(action), action
        return 1.0

    def observe(self):
        return self.observation_space.sample()


class Faulty(Toy):
    def __init__(self, fault, note=None):
        self.fault, self.note = fault, note

    def earn(self, action):
        match self.fault:
            case "raise":
                raise ZeroDivisionError("a fault of the user's")
            case "die":
                os._exit(7)
            case "hang":
                Path(self.note).write_text(str(os.getpid()))
                time.sleep(300)
        return {"reward": np.nan, "rewards": [1, 2]}.get(self.fault, 0)

    def observe(self):
        return [np.inf if self.fault == "observation" and self.t else 0, 0]


class Introspective(Toy):
    def observe(self):
        return ["torch" in sys.modules, np.float32(1e-30) * np.float32(1e-10) > 0]


class OldStep(Toy):
    def step(self, action):
        return self.observe(), 0.0, False, {}


class OldReset(Toy):
    def reset(self):
        return np.zeros(2)


class Reaching(Toy):
    """Like Gymnasium-Robotics' mazes, it gives rewards for a batch but endings for one goal."""

    def compute_reward(self, achieved, desired, info):
        return -np.linalg.norm(achieved - desired, axis=-1)

    def compute_terminated(self, achieved, desired, info):
        return bool(np.linalg.norm(achieved - desired) < 1)


class Signpost(gymnasium.Env):
    """The sign denies one way and names the other, which pays."""

    observation_space = spaces.Dict(sign=spaces.Text(40), wind=spaces.Box(-1, 1, (1,)))
    action_space = spaces.Discrete(2)

    def __init__(self, odd=False):
        self.ending = " <b>$x^$\x1b[2J 漢" if odd else ""

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.way = int(self.np_random.integers(2))
        return self.look(), {}

    def step(self, action):
        return self.look(), float(action == self.way), True, False, {}

    def look(self):
        sign = ["not right but left", "not left but right"][self.way]
        return {"sign": sign + self.ending, "wind": [0.0]}
