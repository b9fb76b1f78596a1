"""Proximal policy optimisation (Schulman et al., 2017)."""

from torch import Tensor

from rlexp.agents.on_policy import Experience, OnPolicyAgent
from rlexp.core.schedules import Amount
from rlexp.core.settings import setting
from rlexp.learning.losses import approximate_kl, clipped_surrogate


class PPO(OnPolicyAgent):
    """Policy gradient with a clipped objective, for discrete or continuous actions."""

    class Settings(OnPolicyAgent.Settings):
        clip_range: Amount = setting(0.2, "how far an action's probability ratio may leave 1")
        ent_coef: Amount = setting(0.0, "the weight of the entropy bonus")
        vf_coef: Amount = setting(0.5, "the weight of the value loss")

    def setup(self) -> None:
        super().setup()
        self.require(self.batch_rows > 1, "two rows or more in a minibatch, to compare advantages")

    def update(self, batch: Experience, weight: Tensor) -> dict[str, Tensor]:
        def mean(values: Tensor) -> Tensor:
            return (weight * values).sum()

        dials = self.dials
        distribution, value = self.actor_critic(batch.observation)
        log_ratio = distribution.log_prob(batch.action) - batch.log_prob
        ratio = log_ratio.exp()
        advantage = batch.advantage - mean(batch.advantage)
        advantage = advantage / (mean(advantage.square()).sqrt() + 1e-8)

        policy_loss = mean(clipped_surrogate(ratio, advantage, dials.clip_range))
        value_loss = mean((value - batch.value_target).square())
        entropy = mean(distribution.entropy())
        loss = policy_loss + dials.vf_coef * value_loss - dials.ent_coef * entropy
        return {
            "policy_loss": policy_loss,
            "value_loss": value_loss,
            "entropy": entropy,
            "kl": mean(approximate_kl(log_ratio)),
            "clip_fraction": mean((ratio - 1).abs() > dials.clip_range),
            "grad_norm": self.optimizer.step(loss, dials.lr, dials.max_grad_norm),
        }
