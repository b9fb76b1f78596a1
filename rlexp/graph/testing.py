"""Test episodes, on environments of their own, and the best policy that they have found."""

import copy
import logging
import math
from collections.abc import Callable, Mapping
from statistics import fmean
from typing import NamedTuple, Protocol

from rlexp.core.errors import RlexpError
from rlexp.core.state import State, Stateful
from rlexp.core.steps import Episode, Transition
from rlexp.core.streams import EpisodeSeeds, Purpose, random_stream
from rlexp.environments.base import Environment
from rlexp.graph.schedule import Schedule
from rlexp.learning.global_random import GlobalRandom
from rlexp.networks.policy import Policy

log = logging.getLogger(__name__)


class Estimator(Protocol):
    """Judges a policy without playing it."""

    measures: tuple[str, ...]  # that may choose the best policy

    def estimate(self, policy: Policy, purpose: Purpose) -> dict[str, float]: ...


class Outcome(NamedTuple):
    episodes: list[Episode]
    estimates: dict[str, float]  # from logs


class Tester:
    """Plays the same numbered episodes each time, however many copies there are."""

    def __init__(self, environment: Environment, seed: int, max_steps: int) -> None:
        self.environment = environment
        self.seed = seed
        self.max_steps = max_steps

    def play(
        self,
        policy: Policy,
        count: int,
        purpose: Purpose,
        sample: bool = False,
        give_up: Callable[[], bool] = lambda: False,
        before_step: Callable[[], None] = lambda: None,
        after_step: Callable[[Transition], None] = lambda transition: None,
    ) -> list[Episode]:
        """The first `count` episodes, in order; none if `give_up` comes true first."""
        environment = self.environment
        environment.meet(policy)
        count = environment.test_episodes(purpose, count)
        played: dict[int, Episode] = {}
        rng = random_stream(self.seed, "test actions") if sample else None
        recall = policy.recall(environment.copies)
        with GlobalRandom().seeded(self.seed, f"{purpose.name} globals"):
            environment.reset(EpisodeSeeds(self.seed, purpose), cap=self.max_steps)
            while len(played) < count:
                if give_up():
                    return []
                before_step()
                action = policy.choose(environment.observation, recall, rng)
                transition, ended = environment.step(action)
                after_step(transition)
                recall.forget(transition)
                for episode in ended:
                    if episode.number < count:
                        played[episode.number] = episode
        episodes = [played[number] for number in range(count)]
        if cut := self._cut(episodes):
            log.warning(
                f"{cut} of {count} test episodes were cut at {self.max_steps:,} steps "
                "(schedule.test_max_steps), since the environment has no time limit."
            )
        return episodes

    def _cut(self, episodes: list[Episode]) -> int:
        if self.environment.time_limit:
            return 0
        return sum(e.truncated and e.measures["length"] == self.max_steps for e in episodes)


def by_measure(episodes: list[Episode]) -> dict[str, list[float]]:
    """Each measure's values in the episodes that have it."""
    names = dict.fromkeys(name for episode in episodes for name in episode.measures)
    return {name: [e.measures[name] for e in episodes if name in e.measures] for name in names}


def mean_measures(episodes: list[Episode]) -> dict[str, float]:
    return {name: fmean(values) for name, values in by_measure(episodes).items()}


class BestPolicy(Stateful):
    saved = ("step", "score", "weights")

    def __init__(self, schedule: Schedule) -> None:
        self.schedule = schedule
        self.step: int | None = None
        self.score = math.nan
        self.weights: State = {}

    def consider(
        self,
        policy: Policy,
        episodes: list[Episode],
        step: int,
        estimates: Mapping[str, float] | None = None,
    ) -> bool:
        """Keep the policy if none did better. On a tie, the one trained for longer wins."""
        means, measure = mean_measures(episodes), self.schedule.best_by
        if estimates:  # which lack any that the logs cannot give for this policy
            means = {measure: math.nan} | means | dict(estimates)
        if measure not in means:
            raise RlexpError(f"schedule.best_by={measure}, but tests measure {', '.join(means)}.")
        if not (math.isnan(self.score) or self.schedule.better(means[measure], self.score)):
            return False
        self.step, self.score = step, means[measure]
        self.weights = copy.deepcopy(policy.state_dict())
        return True

    @property
    def good_enough(self) -> bool:
        goal = self.schedule.stop_at
        return goal is not None and self.schedule.better(self.score, goal)
