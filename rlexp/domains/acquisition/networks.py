"""Encoders of the set of features bought, and the policy's two heads."""

from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor, nn

from rlexp.core.steps import MASK, Observation
from rlexp.core.trees import Array
from rlexp.domains.acquisition.shop import KNOWN, PRICES, VALUES, Shop
from rlexp.learning.step import run_eagerly
from rlexp.networks.distributions import Choices
from rlexp.networks.layers import MLP
from rlexp.networks.policy import NetworkSettings, Policy

SetEncoder = Literal["slots", "attention"]
_PAIR_WIDTHS, _CODE, _ROUNDS = (32, 32), 16, 5
_IGNORED = -1e9
_RANGES_AT_ONCE = 16


class Slots(nn.Module):
    """Each feature has its own places in one vector, which stay 0 until it is bought."""

    is_number: Tensor
    owners: Tensor
    ranges: Tensor

    def __init__(self, shop: Shop) -> None:
        super().__init__()
        ranges = [(n, *ends) for n, column in enumerate(shop.columns) for ends in column.ranges]
        # Padded with empty ones, so that the folds of a table mostly share one compiled build.
        ranges += [(0, 0.0, 0.0)] * (_RANGES_AT_ONCE - len(ranges) % _RANGES_AT_ONCE)
        table = torch.tensor(ranges)
        is_number = torch.tensor([column.categories is None for column in shop.columns])
        self.register_buffer("is_number", is_number.float(), persistent=False)
        self.register_buffer("owners", table[:, 0].long(), persistent=False)
        self.register_buffer("ranges", table[:, 1:].T.contiguous(), persistent=False)
        self.width = 2 * len(shop.columns) + len(ranges)

    def parts(self, observation: Observation) -> tuple[Tensor, Tensor, Tensor]:
        """Which features are known, their numbers, and the ranges that they lie in."""
        known, values = observation[KNOWN].float(), observation[VALUES]
        own = values[:, self.owners]
        low, high = self.ranges
        within = (((low < own) & (own < high)).float() - 0.5) * (low < high)
        return known, values * self.is_number * known, within * known[:, self.owners]

    def forward(self, observation: Observation) -> Tensor:
        return torch.cat(self.parts(observation), 1)


class Attention(Slots):
    """The paper's: an LSTM reads the set several times, by attention (Vinyals et al., 2016)."""

    def __init__(self, shop: Shop) -> None:
        super().__init__(shop)
        count, width = len(shop.columns), _PAIR_WIDTHS[0]
        # A first layer on (value, one-hot feature), and on the value's ranges.
        self.from_feature = nn.Parameter(torch.randn(count, width) / 2)
        self.from_value = nn.Parameter(torch.randn(width) / 2)
        self.from_range = nn.Parameter(torch.randn(len(self.owners), width) / 2)
        self.pair = MLP(width, _PAIR_WIDTHS[1:], "relu", _CODE)
        self.gates = nn.Linear(2 * _CODE, 4 * _CODE)
        self.width = 2 * _CODE

    def read(self, observation: Observation) -> tuple[Tensor, Tensor]:
        """The code, and the mean attention to each feature."""
        known, numbers, within = self.parts(observation)
        owns = self.owners == torch.arange(known.shape[1], device=known.device)[:, None]
        from_ranges = (within[:, None] * owns) @ self.from_range
        first = self.from_feature + numbers[..., None] * self.from_value + from_ranges
        pairs = self.pair(first.relu())
        code, memory = pairs.new_zeros(pairs.shape[0], self.width), torch.zeros_like(pairs[:, 0])
        attention = torch.zeros_like(known)
        for _ in range(_ROUNDS):
            keep, write, new, show = self.gates(code).chunk(4, 1)
            memory = keep.sigmoid() * memory + write.sigmoid() * new.tanh()
            query = show.sigmoid() * memory.tanh()
            weights = ((pairs * query[:, None]).sum(2) + (1 - known) * _IGNORED).softmax(1) * known
            code = torch.cat([(weights[..., None] * pairs).sum(1), query], 1)
            attention = attention + weights / _ROUNDS
        return code * known.amax(1, keepdim=True), attention

    def forward(self, observation: Observation) -> Tensor:
        return self.read(observation)[0]


class Opinion(NamedTuple):
    log_probs: Tensor  # of the classes
    q: Choices


class Diagnostician(nn.Module):
    """A classifier and a dueling Q-function over one code.

    The state's value is that of stopping, which the classifier knows: its own expected
    log-probability. A test's advantage is the share of that loss that it saves, less its price.
    """

    class_weights: Tensor

    def __init__(
        self, settings: NetworkSettings, shop: dict[str, Any], encoder: SetEncoder
    ) -> None:
        super().__init__()
        self.shop = Shop(**shop)
        self.encoder = {"slots": Slots, "attention": Attention}[encoder](self.shop)
        width, classes = self.encoder.width, len(self.shop.classes)
        self.classifier = MLP(width, settings.hidden, settings.activation, classes)
        self.gains = MLP(width + classes, settings.hidden, settings.activation, self.shop.stop)
        weights = torch.tensor(self.shop.class_weights)
        self.register_buffer("class_weights", weights, persistent=False)

    def classify(self, observation: Observation) -> Tensor:
        return self.classifier(self.encoder(observation)).log_softmax(1)

    def opine(self, observation: Observation) -> Opinion:
        code = self.encoder(observation)
        log_probs = self.classifier(code).log_softmax(1)
        with torch.no_grad():
            probs = log_probs.exp()
            stop = (probs * log_probs).sum(1, True) / (probs / self.class_weights).sum(1, True)
        saved = self.gains(torch.cat([code, probs], 1)).sigmoid()
        buy = stop * (1 - saved) - observation[PRICES]
        return Opinion(log_probs, Choices.of_one_part(torch.cat([buy, stop], 1), observation[MASK]))

    def forward(self, observation: Observation) -> Choices:
        return self.opine(observation).q


def consult(policy: Policy, observation: Observation) -> Array:
    """The log-probabilities of the classes."""
    network: Any = policy.network
    return run_eagerly(network.classify, policy.device, observation)
