"""The part of an agent that acts: what gets saved, loaded and exported."""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from rlexp.core.actions import DiscreteActions
from rlexp.core.errors import RlexpError
from rlexp.core.settings import Count, Part, Settings, setting
from rlexp.core.spaces import Spaces
from rlexp.core.steps import MASK, Observation
from rlexp.core.trees import Array
from rlexp.learning.step import run_eagerly
from rlexp.networks.encoders import Encoder, UserEncoder, feature_width
from rlexp.networks.layers import MLP, Activation
from rlexp.networks.normalizer import Normalizer

Widths = tuple[Annotated[Count, Field(gt=0, le=65_536)], ...]


class NetworkSettings(Settings):
    hidden: Widths = setting([64, 64], "the widths of the hidden layers")
    activation: Activation = setting("relu", "the function between them")
    network: Part | None = setting(None, "your own torch module, in place of the encoder")
    normalize_observations: bool = setting(False, "standardise vectors by running statistics")


class Network(nn.Module):
    """From a normalised observation to a distribution over actions."""

    def __init__(self, spaces: Spaces, settings: NetworkSettings, head: Part) -> None:
        super().__init__()
        own = settings.network
        self.encoder = Encoder(spaces) if own is None else UserEncoder(spaces, own)
        self.features = feature_width(self.encoder, spaces)
        self.torso = MLP(self.features, settings.hidden, settings.activation)
        self.head = head.build(width=self.torso.width, actions=spaces.actions)

    def forward(self, observation: Observation) -> Any:
        return self.decide(self.encoder(observation), observation)

    def decide(self, features: Tensor, observation: Observation) -> Any:
        return self.head(self.torso(features), observation.get(MASK))


class Policy(nn.Module):
    def __init__(self, spaces: Spaces, settings: NetworkSettings, head: Part) -> None:
        super().__init__()
        self.spaces = spaces
        self.settings = settings
        self.head = head
        self.normalizer = Normalizer(spaces, settings.normalize_observations)
        self.network = Network(spaces, settings, head)
        self._with_masks = replace(spaces, masked=True)
        self.eval()

    def forward(self, observation: Observation) -> Any:
        return self.network(self.normalizer(observation))

    def act(
        self, observation: Any, mask: Any = None, rng: np.random.Generator | None = None
    ) -> Any:
        """The action for one raw observation, in the form that the environment takes.

        It is the likeliest or highest-valued legal one, or with `rng` a sample.
        """
        if mask is None and self.spaces.masked and isinstance(observation, dict):
            mask = observation.get(MASK)
        spaces = self.spaces if mask is None else self._with_masks
        batch = spaces.blank_observation(1)
        spaces.write_observation(batch, 0, observation, mask)
        actions = spaces.actions
        if (
            MASK in batch
            and isinstance(actions, DiscreteActions)
            and actions.dead_ends(batch[MASK]).size
        ):
            raise RlexpError("The action mask leaves no legal action.")
        return actions.unpack(actions.decode(self.choose(batch, rng))[0])

    def reset(self) -> None:
        """Call at the start of each episode. A policy without memory has nothing to forget."""

    def choose(self, observation: Observation, rng: np.random.Generator | None = None) -> Array:
        """Actions on the agent's scale for a batch of observations."""
        if rng is None:
            return run_eagerly(lambda seen: self(seen).mode(), self.device, observation)
        noise = self.spaces.actions.noise(rng, len(next(iter(observation.values()))))
        return run_eagerly(lambda seen, by: self(seen).sample(by), self.device, observation, noise)

    @property
    def device(self) -> torch.device:
        return next(self.network.head.parameters()).device

    def to_config(self) -> dict[str, Any]:
        """What it takes to build this policy again, weights aside."""
        return {
            "spaces": self.spaces.to_config(),
            "settings": self.settings.model_dump(include=set(NetworkSettings.model_fields)),
            "head": self.head.to_config(),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Policy":
        settings = NetworkSettings(**config["settings"])
        return cls(Spaces.from_config(config["spaces"]), settings, Part.from_config(config["head"]))
