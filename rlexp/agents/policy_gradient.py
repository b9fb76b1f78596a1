"""Agents whose actor and critic descend one loss together: what A2C and PPO share."""

from typing import Any

from torch import Tensor

from rlexp.agents.on_policy import OnPolicyAgent
from rlexp.core.schedules import Amount
from rlexp.core.settings import setting


class PolicyGradientAgent(OnPolicyAgent):
    class Settings(OnPolicyAgent.Settings):
        ent_coef: Amount = setting(0.0, "the weight of the entropy bonus")
        vf_coef: Amount = setting(0.5, "the weight of the value loss")

    def descend(
        self, policy_losses: Tensor, distribution: Any, value_errors: Tensor, weight: Tensor
    ) -> dict[str, Tensor]:
        dials = self.dials
        policy_loss = (weight * policy_losses).sum()
        value_loss = (weight * value_errors.square()).sum()
        entropy = (weight * distribution.entropy()).sum()
        loss = policy_loss + dials.vf_coef * value_loss - dials.ent_coef * entropy
        return {
            "policy_loss": policy_loss,
            "value_loss": value_loss,
            "entropy": entropy,
            "grad_norm": self.optimizer.step(loss, dials.lr, dials.max_grad_norm),
        }
