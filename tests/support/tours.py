"""Exact answers for small travelling-salesman problems, and small runs."""

from itertools import permutations

import numpy as np

SMALL_TOURS = [
    "environment.cities=40",
    "environment.fragment=8",
    "environment.new_share=0.5",
    "environment.num_envs=2",
    "test_environment.cities=40",
    "test_environment.fragment=8",
    "agent.rollout_steps=8",
    "agent.batch_size=8",
    "schedule.train=100",
    "schedule.test_episodes=2",
    "schedule.final_episodes=2",
]


def length(points, order, closed=False):
    path = points[np.append(order, order[0]) if closed else order]
    return np.hypot(*np.diff(path, axis=0).T).sum()


def shortest_path(points):
    """From the first point to the last, by trying every order."""
    last = len(points) - 1
    paths = points[np.array([(0, *inner, last) for inner in permutations(range(1, last))])]
    return np.linalg.norm(np.diff(paths, axis=1), axis=2).sum(1).min()


def is_permutation(order, count):
    return sorted(order.tolist()) == list(range(count))


def is_path(order, count):
    return is_permutation(order, count) and (order[0], order[-1]) == (0, count - 1)
