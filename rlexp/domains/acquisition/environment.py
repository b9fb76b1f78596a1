"""An episode is one row of a table: buy some of its features, then stop and be judged."""

from abc import abstractmethod
from weakref import WeakValueDictionary

import numpy as np
import pandas as pd

from rlexp.core.errors import RlexpError
from rlexp.core.settings import Count, setting
from rlexp.core.state import State, check_unchanged
from rlexp.core.steps import Observation
from rlexp.core.streams import EpisodeSeeds, Purpose
from rlexp.core.trees import Array, take
from rlexp.domains.acquisition.datasets import Dataset, Rows, Source, Terms, prepare
from rlexp.domains.acquisition.networks import Diagnostician, consult
from rlexp.environments.base import Environment, Outcome
from rlexp.environments.draws import Draws
from rlexp.networks.policy import Policy

LABEL = "label"
_TEST_COPIES = 512
_prepared: WeakValueDictionary[str, Dataset] = WeakValueDictionary()  # for the test environment


class Acquisition(Environment):
    """Buying pays minus the weighted price, and stopping the policy's log-probability of the label.

    Periodic tests pass over the validation rows, and the others over the test rows.
    """

    class Settings(Terms, Environment.Settings):
        num_envs: Count = setting(128, "rows that are played together", gt=0, le=65_536)

        def test_copies(self, episodes: int) -> int:
            return _TEST_COPIES

    saved = ("playing", "turns", "spent")
    borrowed = ("player",)
    player: Policy
    settings: Settings
    facts: Dataset

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        if settings.max_steps:
            raise RlexpError("A row ends when the policy stops. Limit it with environment.budget.")
        name = type(self).__name__ + self.version() + settings.model_dump_json(exclude={"num_envs"})
        self.facts = _prepared[name] = _prepared.get(name) or prepare(self.source(), settings)
        self.shop = self.facts.shop
        self.spaces, self.own_time_limit = self.shop.spaces, self.shop.stop + 1
        self.draws = Draws(self.copies)
        self.playing = np.zeros(self.copies, np.int64)  # which row
        self.turns = np.zeros((self.copies, self.shop.stop), np.int16)  # of each test, or 0
        self.spent = np.zeros(self.copies)
        self.right = np.zeros(self.copies, bool)

    @abstractmethod
    def source(self) -> Source: ...

    def version(self) -> str:
        """Changes if the source does."""
        return ""

    def meet(self, policy: Policy) -> None:
        if not isinstance(policy.network, Diagnostician):
            raise RlexpError(
                "Feature acquisition needs an agent that classifies: agent=acquisition."
            )
        theirs, ours = policy.network.shop, self.shop
        if (theirs.columns, theirs.classes) != (ours.columns, ours.classes):
            raise RlexpError(
                "The policy was trained on other rows or columns than these. To apply it to "
                "another table, use rlexp predict."
            )
        self.player = policy

    def test_episodes(self, purpose: Purpose, asked: int) -> int:
        return len(self._rows_for(purpose))

    def reset(self, seeds: EpisodeSeeds, cap: int | None = None) -> None:
        self.training = seeds.purpose is Purpose.TRAINING
        self.rows = self._rows_for(seeds.purpose)
        recorded = 0 if self.training else len(self.rows)
        self.final_turns = np.zeros((recorded, self.shop.stop), np.int16)
        self.final_log_probs = np.zeros((recorded, len(self.shop.classes)), np.float32)
        super().reset(seeds, cap)

    def begin(self, copies: Array, seeds: list[int]) -> Observation:
        if self.training:
            self.draws.seed(copies, seeds)
            self.playing[copies] = self.draws.integers(copies, len(self.rows))
        else:
            self.playing[copies] = self.numbers[copies] % len(self.rows)
        self.turns[copies] = self.spent[copies] = 0
        return self._observe(copies)

    def learner_extras(self) -> dict[str, Array]:
        return {LABEL: self.rows.labels[self.playing]}

    def advance(self, actions: Array) -> Outcome:
        tests, shop = actions[:, 0], self.shop
        stops = tests == shop.stop
        reward = -shop.cost_weight * shop.buy(tests, self.turns > 0, self.spent)
        self.turns[~stops, tests[~stops]] = self.lengths[~stops] + 1
        if (ended := np.flatnonzero(stops)).size:
            log_probs = consult(self.player, take(self.observation, ended))
            labels = self.rows.labels[self.playing[ended]]
            own = log_probs[np.arange(len(ended)), labels]
            reward[ended] = np.take(shop.class_weights, labels) * own
            self.right[ended] = log_probs.argmax(1) == labels
            counts = self.numbers[ended] < len(self.final_turns)
            self.final_turns[self.numbers[ended[counts]]] = self.turns[ended[counts]]
            self.final_log_probs[self.numbers[ended[counts]]] = log_probs[counts]
        return self._observe(slice(None)), reward, stops, np.zeros_like(stops)

    def measures(self, copy: int) -> dict[str, float]:
        return {
            "accuracy": float(self.right[copy]),
            "cost": float(self.spent[copy]),
            "features": float(self.lengths[copy] - 1),
        }

    def test_scores(self) -> dict[str, float]:
        """The area under the ROC curve: each class against the rest, averaged."""
        labels, areas = self.rows.labels, []
        for label in np.unique(labels) if labels.min() < labels.max() else ():
            ranks = pd.Series(self.final_log_probs[:, label]).rank()[labels == label]
            areas.append((ranks.mean() - (len(ranks) + 1) / 2) / (len(labels) - len(ranks)))
        return {"auc": float(np.mean(areas))} if areas else {}

    def test_pictures(self) -> dict[str, bytes]:
        from rlexp.domains.acquisition.pictures import purchases

        return {"purchases": purchases(self.player, self.rows, self.final_turns)}

    def state_dict(self) -> State:
        return super().state_dict() | {"checksum": self.facts.checksum}

    def load_state_dict(self, state: State) -> None:
        check_unchanged(state, self.facts.checksum, "The table or its prices have")
        super().load_state_dict(state)

    def _rows_for(self, purpose: Purpose) -> Rows:
        early = {Purpose.TRAINING: self.facts.training, Purpose.SELECTION: self.facts.validation}
        return early.get(purpose, self.facts.test)

    def _observe(self, copies: Array | slice) -> Observation:
        values = self.rows.values[self.playing[copies]]
        return self.shop.observe(values, self.turns[copies] > 0, self.spent[copies])
