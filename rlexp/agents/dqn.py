"""Deep Q-learning (Mnih et al., 2015), with double, dueling and n-step variants."""

import torch
from torch import Tensor

from rlexp.agents.off_policy import OffPolicyAgent
from rlexp.core.actions import DiscreteActions
from rlexp.core.schedules import Amount
from rlexp.core.settings import Count, Part, setting
from rlexp.core.steps import Batch
from rlexp.learning.adam import Adam
from rlexp.learning.losses import huber, td_target
from rlexp.learning.parameters import Target
from rlexp.networks.heads import ChoiceHead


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
            "steps, summed over copies, between copies to the target network",
            gt=0,
            adjustable=True,
        )
        double: bool = setting(
            True, "choose the next action with the online network", adjustable=True
        )
        dueling: bool = setting(False, "learn a state's value apart from its actions' advantages")

    settings: Settings

    def head(self) -> Part:
        self.require(
            isinstance(self.spaces.actions, DiscreteActions),
            f"discrete actions, not {self.spaces.action_space}. Try agent=sac or agent=ppo",
        )
        return Part.of(ChoiceHead, dueling=self.settings.dueling)

    def setup(self) -> None:
        super().setup()
        self.target = Target(self.policy.network)
        self.optimizer = Adam(self.policy.parameters())

    def before_updates(self) -> None:
        if self.periods_ended(self.settings.target_update_interval):
            self.target.follow()

    def update(self, batch: Batch, noise: tuple[()]) -> dict[str, Tensor]:
        with torch.no_grad():
            next_observation = self.policy.normalizer(batch.next_observation)
            next_q = self.target.network(next_observation)
            chooser = self.policy.network(next_observation) if self.settings.double else next_q
            next_value = next_q.score(chooser.mode()).mean(-1)
        target = td_target(batch.reward, batch.discount, next_value)

        q = self.policy(batch.observation).score(batch.action)
        loss = huber(q - target.unsqueeze(-1)).mean()
        return {
            "q_loss": loss,
            "q": q.mean(),
            "grad_norm": self.optimizer.step(loss, self.dials.lr, self.dials.max_grad_norm),
        }
