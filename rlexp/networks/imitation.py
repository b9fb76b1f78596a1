"""Networks for learning from logs."""

from dataclasses import dataclass, replace
from typing import Any

from torch import Tensor, nn

from rlexp.core.settings import Part
from rlexp.core.spaces import Spaces
from rlexp.core.steps import MASK, Observation
from rlexp.networks.distributions import ActionValues, Choices
from rlexp.networks.encoders import OneHot
from rlexp.networks.heads import ChoiceHead
from rlexp.networks.layers import MLP
from rlexp.networks.policy import Network, NetworkSettings


@dataclass(kw_only=True)
class ConstrainedValues(ActionValues):
    """Q-values whose best action is one of those that the members are allowed."""

    behaviour: Choices

    def best(self, scores: Tensor) -> Tensor:
        return self.members.best(scores)


class Constrained(Network):
    """Q-values beside a model of the behaviour, which rules out the actions that it finds rare."""

    def __init__(
        self,
        spaces: Spaces,
        settings: NetworkSettings,
        head: Part,
        threshold: float,
        layer_noise: float = 0,
    ) -> None:
        super().__init__(spaces, settings, head, layer_noise)
        self.threshold = threshold
        # Layers of its own, since the Q-values' far larger errors would take shared ones over.
        self.behaviour_torso = MLP(self.features, settings.hidden, settings.activation)
        self.behaviour_head = Part.of(ChoiceHead).build(
            width=self.behaviour_torso.width, actions=spaces.actions
        )

    def decide(self, features: Tensor, observation: Observation) -> ConstrainedValues:
        q = super().decide(features, observation)
        behaviour = self.behaviour_head(self.behaviour_torso(features), observation.get(MASK))
        gaps = behaviour.scores - behaviour.best_score().unsqueeze(-1)
        allowed = gaps.exp() >= self.threshold
        members = replace(q.members, legal=allowed if q.legal is None else allowed & q.legal)
        return ConstrainedValues(q.scores, q.legal, members=members, behaviour=behaviour)


class Branched(Network):
    """One head for each value of a command in the observation (Codevilla et al., 2018)."""

    def __init__(self, spaces: Spaces, settings: NetworkSettings, head: Part, command: str) -> None:
        super().__init__(spaces, settings, head)
        self.command, self.chosen = command, OneHot(spaces.leaves[command])
        # The heads lie side by side in one layer, which sees zeros in the places of the others.
        width = (self.torso.width + 1) * sum(self.chosen.sizes)
        self.head = head.build(width=width, actions=spaces.actions)

    def decide(self, features: Tensor, observation: Observation) -> Any:
        hidden = nn.functional.pad(self.torso(features), (0, 1), value=1)  # for each head's bias
        placed = self.chosen(observation[self.command]).unsqueeze(2) * hidden.unsqueeze(1)
        return self.head(placed.flatten(1), observation.get(MASK))
