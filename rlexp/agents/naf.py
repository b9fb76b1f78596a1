"""Q-learning with normalised advantage functions (Gu et al., 2016)."""

import torch
from torch import Tensor

from rlexp.agents.off_policy import OffPolicyAgent
from rlexp.core.schedules import Amount, Share
from rlexp.core.settings import Part, setting
from rlexp.core.steps import Batch
from rlexp.learning.adam import Adam
from rlexp.learning.losses import td_target
from rlexp.learning.parameters import Target
from rlexp.networks.heads import PeakHead


class NAF(OffPolicyAgent):
    """For bounded continuous actions. Q is quadratic in the action, so its maximum is known."""

    class Settings(OffPolicyAgent.Settings):
        lr: Amount = setting(1e-3, "Adam's learning rate")
        max_grad_norm: Amount | None = setting(10.0, "gradient clipping: the largest norm kept")
        tau: Share = setting(0.01, "how far the target network moves after each update")

    def head(self) -> Part:
        self.require_bounded()
        return Part.of(PeakHead, parts=self.spaces.actions.parts)

    def setup(self) -> None:
        super().setup()
        self.target = Target(self.policy.network)
        self.optimizer = Adam(self.policy.parameters())

    def update(self, batch: Batch, noise: tuple[()]) -> dict[str, Tensor]:
        with torch.no_grad():
            next_value = self.target.network(self.policy.normalizer(batch.next_observation)).value
        q = self.policy(batch.observation).q(batch.action)
        error = td_target(batch.reward, batch.discount, next_value) - q
        loss = (batch.weight * error.square()).mean()
        grad_norm = self.optimizer.step(loss, self.dials.lr, self.dials.max_grad_norm)
        self.target.follow(self.dials.tau)
        return {"q_loss": loss, "q": q.mean(), "error": error, "grad_norm": grad_norm}
