"""Deep Q-learning (Mnih et al., 2015). Its descendants are options here, and files in conf/."""

from functools import reduce

import numpy as np
import torch
from pydantic import field_validator
from torch import Tensor

from rlexp.agents.off_policy import OffPolicyAgent
from rlexp.agents.value_range import RangeWatch
from rlexp.core.schedules import Amount, Share
from rlexp.core.settings import Count, Part, setting
from rlexp.core.steps import Batch, Observation
from rlexp.core.trees import Array
from rlexp.learning.adam import Adam
from rlexp.learning.parameters import Target
from rlexp.networks.distributions import ActionValues
from rlexp.networks.heads import Form, QHead

_SHARE_PATTERNS = 4093  # a prime, so that no copy keeps meeting the same ones
_STEPS_BETWEEN_WATCHES, _ROWS_WATCHED, _STEPS_WATCHED = 1000, 128, 500


class DQN(OffPolicyAgent):
    """Q-learning for discrete actions. Each part of an action has Q-values of its own."""

    class Settings(OffPolicyAgent.Settings):
        lr: Amount = setting(1e-3, "Adam's learning rate")
        max_grad_norm: Amount | None = setting(10.0, "gradient clipping: the largest norm kept")
        train_every: Count = setting(
            4, "steps, summed over copies, between rounds of updates", gt=0, adjustable=True
        )
        target_update_interval: Count = setting(
            250,
            "steps, summed over copies, between copies to the target network; from logs, updates",
            gt=0,
            adjustable=True,
        )
        double: bool = setting(
            True, "choose the next action with the online network", adjustable=True
        )
        dueling: bool = setting(False, "learn a state's value apart from its actions' advantages")
        head: Form = setting("scalar", "learn a return's mean, its histogram or its quantiles")
        atoms: Count = setting(51, "the histogram's bars, or the quantiles", gt=1, le=1000)
        value_range: tuple[float, float] | None = setting(
            None, "the histogram's ends; by default ±100, widened if discounted returns pass them"
        )
        members: Count = setting(1, "heads in an ensemble, each with its own target", gt=0, le=256)
        member_share: float = setting(1.0, "the share of rows that each learns from", gt=0, le=1)
        advantage_learning: Share | None = setting(
            None, "take this share of an action's gap to the best off its target"
        )
        persistent: bool = setting(True, "use its gap at the next step, if that is smaller")
        monte_carlo: Share | None = setting(None, "mix this share of the episode's own return in")
        conservatism: Amount | None = setting(
            None, "the weight of CQL's penalty on the values of actions that were not taken"
        )

        @field_validator("value_range")
        @classmethod
        def _rises(cls, ends: tuple[float, float] | None) -> tuple[float, float] | None:
            if ends and ends[0] >= ends[1]:
                raise ValueError("should be [lowest, highest]")
            return ends

    settings: Settings

    def head(self) -> Part:
        settings = self.settings
        self.require_discrete()
        if settings.head == "scalar":
            self.refuse_changes("atoms", why="it needs agent.head=categorical or quantile")
        if settings.head != "categorical":
            self.refuse_changes("value_range", why="it needs agent.head=categorical")
        if settings.members == 1:
            self.refuse_changes("member_share", why="it needs agent.members above 1")
        if not settings.advantage_learning:
            self.refuse_changes("persistent", why="it needs agent.advantage_learning")
        shape = settings.model_dump(include={"dueling", "members", "atoms", "value_range"})
        return Part.of(QHead, form=settings.head, **shape)

    def setup(self) -> None:
        settings = self.settings
        self.require(
            not (settings.monte_carlo and self.recall),
            "a policy without memory for agent.monte_carlo, since episodes outlast its sequences",
        )
        if settings.member_share < 1:  # who learns from a row follows from its place in the ring
            self.shares = (
                self.rng.random((_SHARE_PATTERNS, settings.members)) < settings.member_share
            )
        super().setup()
        self.require(
            not (settings.monte_carlo and self.memory.hindsight),
            "the returns that episodes really had for agent.monte_carlo: memory=episodic",
        )
        self.target = Target(self.policy.network)
        self.optimizer = Adam(self.policy.parameters())
        self.watch = RangeWatch(self.network.head.form, fixed=bool(settings.value_range))

    def before_updates(self) -> None:
        watch_due = self.steps == self.copies or self.periods_ended(_STEPS_BETWEEN_WATCHES)
        if watch_due and self.settings.head == "categorical":
            rows = np.linspace(0, len(self.memory) - 1, _ROWS_WATCHED, dtype=int)
            if self.watch.check(super().gather(rows, _STEPS_WATCHED)):
                self.target.follow()
        if self.periods_ended(self.settings.target_update_interval):
            self.target.follow()

    def gather(self, rows: Array, n_step: int | None = None) -> Batch:
        batch = super().gather(rows, n_step)
        if self.settings.member_share < 1:
            batch.extras["shares"] = self.shares[rows % _SHARE_PATTERNS]
        if self.settings.monte_carlo:
            whole = super().gather(rows, np.max(self.memory.forwards(rows)[1]) + 1)
            batch.extras["ending"] = whole.reward, whole.discount, whole.next_observation
        return batch

    def update(self, batch: Batch, noise: tuple[()]) -> dict[str, Tensor]:
        dials, form = self.dials, self.network.head.form
        with torch.no_grad():
            goal = self._goal(batch)
        values = self.policy(batch.observation)
        outputs = values.members.outputs_of(batch.action)
        losses = form.loss(outputs, goal).mean(-1)  # [members, rows]
        if "shares" in batch.extras:
            losses = losses * batch.extras["shares"].T
        by_row = {"q_loss": losses} | self.penalties(values, batch.action)
        terms = {name: (batch.weight * term).mean() for name, term in by_row.items()}
        loss = reduce(torch.add, terms.values())
        q = form.mean(form.read(outputs))
        return terms | {
            "q": q.mean(),
            "error": (form.mean(goal) - q).abs().mean((0, 2)),
            "grad_norm": self.optimizer.step(loss, dials.lr, dials.max_grad_norm),
        }

    def penalties(self, values: ActionValues, action: Tensor) -> dict[str, Tensor]:
        """Each row's losses besides that of its target."""
        if self.dials.conservatism is None:
            return {}
        # Kumar et al., 2020: the soft maximum of the Q-values, less the value of the action.
        return {"conservative_loss": -self.dials.conservatism * values.log_prob(action)}

    def _goal(self, batch: Batch) -> Tensor:
        """The atoms that every part's action should have: [members, rows, 1, atoms]."""
        dials, reward = self.dials, batch.reward
        next_q, next_atoms = self._appraise(batch.next_observation)
        if dials.advantage_learning is not None:  # Bellemare et al., 2016
            gap = self.target.network(self.policy.normalizer(batch.observation)).gap(batch.action)
            if self.settings.persistent:
                goes_on = batch.discount[:, None] > 0
                gap = gap.minimum(torch.where(goes_on, next_q.gap(batch.action), 0))
            reward = reward - dials.advantage_learning * gap.mean(-1)
        goal = self._target(reward, batch.discount, next_atoms)
        if dials.monte_carlo is not None:
            # The last observation's value counts only where an episode did not terminate.
            total, discount, last = batch.extras["ending"]
            outcome = self._target(total, discount, self._appraise(last)[1])
            goal = goal.lerp(outcome, dials.monte_carlo)
        return goal

    def _appraise(self, observation: Observation) -> tuple[ActionValues, Tensor]:
        """The target network's values, and the atoms of each member's best action."""
        observation = self.policy.normalizer(observation)
        q = self.target.network(observation)
        chooser = self.policy.network(observation) if self.settings.double else q
        by_part = self.network.head.form.read(q.members.outputs_of(chooser.members.mode()))
        return q, by_part.mean(-2, keepdim=True)

    def _target(self, reward: Tensor, discount: Tensor, next_atoms: Tensor) -> Tensor:
        form = self.network.head.form
        return form.target(reward[:, None, None], discount[:, None, None], next_atoms)
