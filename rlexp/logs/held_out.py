"""Testing a policy on logged episodes that it has not learned from."""

import logging
import math
from collections.abc import Callable
from functools import partial

import numpy as np

from rlexp.core.actions import DiscreteActions
from rlexp.core.steps import MASK, Observation, Transition
from rlexp.core.streams import Purpose, random_stream
from rlexp.core.trees import Array, split, take
from rlexp.logs import estimators
from rlexp.logs.dataset import DatasetMemory
from rlexp.logs.estimators import Estimate
from rlexp.logs.models import Models
from rlexp.logs.noise import noise_for
from rlexp.networks.policy import Policy

log = logging.getLogger(__name__)
_BY_MODELS, _BY_WEIGHTS = ("fqe", "dm"), ("ips", "dr", "sdr", "wis")
_MOST_ROWS_MODELLED = 20_000
_ROWS_AT_ONCE = 1024


class HeldOut:
    """The models learn from training episodes, so their errors are independent of the tested ones.
    It has no state: a test's result follows from the policy alone.
    """

    def __init__(self, memory: DatasetMemory, gamma: float, seed: int) -> None:
        training = memory.training
        self.parts = dict(
            zip((Purpose.SELECTION, Purpose.FINAL_TEST), memory.held_out, strict=True)
        )
        self.gamma, self.seed = gamma, seed
        self.logged_return = memory.mean_return
        actions = training.spaces.actions
        # No logged continuous action is exactly the policy's (Kallus and Zhou, 2018).
        blur = 0 if isinstance(actions, DiscreteActions) else memory.settings.bandwidth
        self.kernel = noise_for(actions, blur)
        modelled = training.pick(np.flatnonzero(training.starts < _MOST_ROWS_MODELLED))
        self.models = Models(modelled, gamma, random_stream(seed, "models"))
        self.measures: tuple[str, ...] = _BY_MODELS
        if training.probability is not None:
            self.measures += _BY_WEIGHTS
        else:
            log.warning(
                f"Tests leave out {', '.join(_BY_WEIGHTS)}, since the logs lack the probabilities "
                "of their actions (memory.columns.probability)."
            )

    def estimate(self, policy: Policy, purpose: Purpose) -> dict[str, float]:
        """Each estimate and its interval's ends, less those that these episodes cannot give."""
        logs, models, gamma = self.parts[purpose], self.models, self.gamma
        steps, lengths, best = logs.steps, logs.lengths, partial(_best, policy)
        reward, action, values = (
            steps.reward.astype(float),
            best(steps.observation),
            models.fit(best),
        )
        own = models.worth(steps.observation, action, values)
        found = {
            "fqe": estimators.first_values(own.q, lengths),
            "dm": estimators.direct_method(own.reward, lengths),
        }
        sizes = {}
        with np.errstate(all="ignore"):  # products of ratios may overflow
            if logs.probability is not None:
                mask = steps.observation.get(MASK)
                ratio = self.kernel.probability(steps.action, action, mask) / logs.probability
                logged = models.worth(steps.observation, steps.action, values)
                whole = reward + gamma * self._beyond_limits(steps, best, values)
                found |= {
                    "ips": estimators.inverse_propensity(reward, ratio, lengths),
                    "dr": estimators.doubly_robust(
                        reward, ratio, logged.reward, own.reward, lengths
                    ),
                    "sdr": estimators.sequential_doubly_robust(
                        whole, ratio, logged.q, own.q, lengths, gamma
                    ),
                    "wis": estimators.weighted_importance_sampling(whole, ratio, lengths, gamma),
                }
                sizes = {
                    "ess_steps": estimators.effective_size(ratio),
                    "ess_episodes": estimators.effective_size(
                        estimators.episode_weights(ratio, lengths)
                    ),
                }
            scores = self._with_intervals(found) | sizes
        scores |= {
            "logged_return": self.logged_return,
            "logged_value": float(estimators.discounted_returns(reward, lengths, gamma).mean()),
            "logged_reward": float(reward.mean()),
        }
        # Rounded, so that equal policies tie and the later one wins.
        return {
            name: float(f"{value:.7g}") for name, value in scores.items() if math.isfinite(value)
        }

    def _beyond_limits(
        self, steps: Transition, best: Callable[[Observation], Array], values: Array
    ) -> Array:
        """A time limit is no ending, so the policy's value stands for what it cuts off."""
        beyond = np.zeros(len(steps.reward))
        if steps.truncated.any():
            last = take(steps.next_observation, np.flatnonzero(steps.truncated))
            beyond[steps.truncated] = self.models.worth(last, best(last), values).q
        return beyond

    def _with_intervals(self, found: dict[str, Estimate]) -> dict[str, float]:
        scores: dict[str, float] = {}
        rng = random_stream(self.seed, "bootstrap")
        for name, estimate in found.items():
            low, high = estimate.interval(rng)
            scores |= {name: estimate.value, f"{name}/low": low, f"{name}/high": high}
        return scores


def _best(policy: Policy, observation: Observation) -> Array:
    pieces = split(observation, _ROWS_AT_ONCE)
    return np.concatenate([policy.choose(piece, policy.recall(0)) for piece in pieces])
