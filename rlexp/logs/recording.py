"""Playing a behaviour policy and keeping what happens."""

import math
from collections.abc import Callable

import numpy as np

from rlexp.core.steps import MASK, Observation, Transition
from rlexp.core.streams import EpisodeSeeds, Purpose, random_stream
from rlexp.core.trees import Array, concatenate, take
from rlexp.environments.base import Environment
from rlexp.logs.episodes import Logs, refuse_text
from rlexp.logs.noise import noise_for


def record(
    environment: Environment,
    player: Callable[[Observation], Array],
    explore: float,
    seed: int,
    cap: int,
    steps: float = math.inf,
    episodes: float = math.inf,
    after_step: Callable[[Transition], None] = lambda transition: None,
) -> Logs:
    """The first episodes, of at most `cap` steps if they have no time limit. Taking them by number,
    not as they end, keeps short ones from being favoured. The last is cut off at `steps`.
    """
    refuse_text(environment.spaces)
    noise, rng = noise_for(environment.spaces.actions, explore), random_stream(seed, "behaviour")
    environment.reset(EpisodeSeeds(seed, Purpose.TRAINING), cap)
    played = []
    waiting: dict[int, int] = {}  # the lengths of episodes that ended before an earlier one
    lengths: list[int] = []
    total = 0
    while total < steps and len(lengths) < episodes:
        seen, numbers = environment.observation, environment.numbers.copy()
        best = player(seen)
        action = noise.sample(best, seen.get(MASK), rng)
        transition, ended = environment.step(action)
        after_step(transition)
        played.append((transition._replace(extras={}), best, numbers))
        waiting |= {episode.number: int(episode.measures["length"]) for episode in ended}
        while len(lengths) in waiting and total < steps and len(lengths) < episodes:
            lengths.append(int(min(waiting.pop(len(lengths)), steps - total)))
            total += lengths[-1]

    everything, bests, numbers = concatenate(played)
    kept, best = take((everything, bests), numbers.argsort(kind="stable")[:total])
    kept.truncated[-1] |= ~kept.terminated[-1]
    return Logs(
        source="The behaviour policy's logs",
        spaces=environment.spaces,
        steps=kept._replace(reward=kept.reward.astype(np.float32)),
        lengths=np.array(lengths),
        probability=noise.probability(kept.action, best, kept.observation.get(MASK)),
    )
