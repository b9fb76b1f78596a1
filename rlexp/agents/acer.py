"""Actor-critic with experience replay (Wang et al., 2017), for discrete actions."""

import torch
from torch import Tensor

from rlexp.agents.base import MOST_ROWS
from rlexp.agents.off_policy import OffPolicyAgent
from rlexp.core.schedules import Amount, Share
from rlexp.core.settings import Count, Part, setting
from rlexp.core.steps import Batch, Observation
from rlexp.learning.adam import Adam
from rlexp.learning.losses import retrace, td_target
from rlexp.learning.parameters import Target
from rlexp.networks.distributions import Choices, pick
from rlexp.networks.heads import ChoiceHead
from rlexp.networks.layers import MLP

_TINY = 1e-8


class ACER(OffPolicyAgent):
    """Replays sequences, and corrects for how the policy has changed since it played them."""

    class Settings(OffPolicyAgent.Settings):
        lr: Amount = setting(1e-3, "Adam's learning rate")
        max_grad_norm: Amount | None = setting(10.0, "gradient clipping: the largest norm kept")
        batch_size: Count = setting(256, "rows in a minibatch", gt=0, le=MOST_ROWS, adjustable=True)
        sequence_length: Count = setting(
            16, "the steps that a trace reaches ahead", gt=0, le=1000, adjustable=True
        )
        ent_coef: Amount = setting(0.01, "the weight of the entropy bonus")
        vf_coef: Amount = setting(0.5, "the weight of the value loss")
        ratio_cap: Amount = setting(10.0, "where importance ratios are cut, and then corrected for")
        trust_region: Amount = setting(1.0, "how fast the policy may leave its own average")
        tau: Share = setting(0.01, "how far that average moves after each update")

    usual_heatup = 0
    always_sequences = True
    stores_heatup = False
    settings: Settings

    def head(self) -> Part:
        self.require_discrete(one_part=True)
        self.require_own_actions()
        self.refuse_changes("n_step", why="ACER's traces reach as far as agent.sequence_length")
        return Part.of(ChoiceHead)

    def setup(self) -> None:
        super().setup()
        self.require(not self.memory.hindsight, "the goals that were pursued: memory=replay")
        settings, actor = self.settings, self.policy.network
        self.critic = MLP(
            actor.features, settings.hidden, settings.activation, self.spaces.actions.outputs
        )
        self.average = Target(actor)
        self.optimizer = Adam([*actor.parameters(), *self.critic.parameters()])

    def note(self, distribution: Choices) -> dict[str, Tensor]:
        return {"behaviour": _probabilities(distribution)}

    def actor_critic(self, observation: Observation) -> tuple[Choices, Tensor]:
        distribution, features = self.policy.with_features(observation)
        return distribution, self.critic(features)

    def update(self, batch: Batch, noise: tuple[()]) -> dict[str, Tensor]:
        dials, action = self.dials, batch.action[:, 0]
        distribution, q = self.actor_critic(batch.observation)
        probabilities = _probabilities(distribution)
        with torch.no_grad():
            policy = probabilities.detach()
            ratios = policy / (batch.extras["behaviour"] + _TINY)
            goal = pick(q, action) + self._retraced(batch, pick(q, action), pick(ratios, action))
            climb = self._trusted(batch, policy, self._gradient(action, policy, ratios, q, goal))

        error, entropy = goal - pick(q, action), distribution.entropy()
        policy_losses = -(climb * probabilities).sum(-1) - dials.ent_coef * entropy
        q_loss = (batch.weight * error.square()).mean() / 2
        loss = (batch.weight * policy_losses).mean() + dials.vf_coef * q_loss
        grad_norm = self.optimizer.step(loss, dials.lr, dials.max_grad_norm)
        self.average.follow(dials.tau)
        return {"q_loss": q_loss, "entropy": entropy.mean(), "error": error, "grad_norm": grad_norm}

    def _retraced(self, batch: Batch, q: Tensor, ratio: Tensor) -> Tensor:
        """Each row's error, with the later ones of its sequence as far as they can be trusted."""
        next_distribution, next_q = self.actor_critic(batch.next_observation)
        next_value = (_probabilities(next_distribution) * next_q).sum(-1)
        by_step = self.window, -1
        errors = (td_target(batch.reward, batch.discount, next_value) - q).view(by_step)
        trust = torch.where(batch.weight > 0, ratio.clamp(max=1), 0).view(by_step)
        return retrace(errors, batch.discount.view(by_step) * trust.roll(-1, 0)).flatten()

    def _gradient(
        self, action: Tensor, policy: Tensor, ratios: Tensor, q: Tensor, goal: Tensor
    ) -> Tensor:
        """Of the expected return, by each probability. The critic fills in what the cap cuts."""
        cap, value = self.dials.ratio_cap, (policy * q).sum(-1, keepdim=True)
        taken = action[:, None] == torch.arange(q.shape[1], device=q.device)
        sampled = taken * ratios.minimum(cap) * (goal[:, None] - value) / (policy + _TINY)
        return sampled + (1 - cap / (ratios + _TINY)).relu() * (q - value)

    def _trusted(self, batch: Batch, policy: Tensor, gradient: Tensor) -> Tensor:
        """The nearest direction in which the KL from the average policy grows slowly enough."""
        average = _probabilities(self.average.network(self.policy.normalizer(batch.observation)))
        slope = -average / (policy + _TINY)
        excess = (slope * gradient).sum(-1, keepdim=True) - self.dials.trust_region
        return gradient - excess.relu() / slope.square().sum(-1, keepdim=True) * slope


def _probabilities(distribution: Choices) -> Tensor:
    return distribution.log_probs[:, 0].exp()
