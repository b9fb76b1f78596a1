"""The differentiable dictionaries of neural episodic control (Pritzel et al., 2017)."""

import torch
from torch import Tensor, nn

from rlexp.core.actions import DiscreteActions
from rlexp.networks.distributions import Choices

_SOFTENING = 1e-3  # keeps the kernel finite at a distance of 0
_SAME = 1e-8  # the squared distance within which two keys are one
_FAR = 1e30


class DictionaryHead(nn.Module):
    """An action's value is a weighted mean of the returns stored under the nearest keys."""

    keys: Tensor
    values: Tensor
    written: Tensor

    def __init__(
        self, width: int, actions: DiscreteActions, key_size: int, entries: int, neighbours: int
    ) -> None:
        super().__init__()
        self.key = nn.Linear(width, key_size)
        self.entries, self.neighbours = entries, min(neighbours, entries)
        self.register_buffer("keys", torch.zeros(actions.outputs, entries, key_size))
        self.register_buffer("values", torch.zeros(actions.outputs, entries))
        self.register_buffer("written", torch.zeros(actions.outputs, dtype=torch.int64))

    def forward(self, hidden: Tensor, mask: Tensor | None) -> Choices:
        distances, places = self._nearest(self.key(hidden), self.neighbours)
        closeness = 1 / (distances + _SOFTENING)
        total = closeness.sum(-1).clamp(min=1e-12)  # an empty dictionary gives 0
        scores = (closeness * self.values.flatten()[places]).sum(-1) / total
        return Choices.of_one_part(scores, mask)

    def write(self, hidden: Tensor, action: Tensor, value: Tensor, rate: Tensor) -> None:
        """Move a known key's value towards `value`. A new key replaces its action's oldest."""
        key, rows = self.key(hidden), torch.arange(len(action), device=action.device)
        distance, nearest = (each[rows, action, 0] for each in self._nearest(key, 1))
        new = distance > _SAME
        # Rows that bring the same new key share one entry, since only one would be kept current.
        same = (action[:, None] == action) & ((key[:, None] - key).square().sum(-1) <= _SAME)
        first = torch.where(same & new, rows, rows[:, None]).amin(1)
        taken = action[:, None] == torch.arange(len(self.keys), device=key.device)
        added = taken & (new & (first == rows))[:, None]
        fresh = (self.written + added.cumsum(0) - 1)[first, action] % self.entries
        place = torch.where(new, action * self.entries + fresh, nearest)
        value = torch.where(new, value, self.values.flatten()[place].lerp(value, rate))
        # Rows that meet at one place all write what the last of them has, whatever their order.
        last = torch.where(place[:, None] == place, rows, 0).amax(1)
        self.keys.flatten(0, 1)[place] = key[last]
        self.values.flatten()[place] = value[last]
        self.written += added.sum(0)

    def _nearest(self, key: Tensor, count: int) -> tuple[Tensor, Tensor]:
        """Squared distances and flat places, [rows, actions, count]. Only the former learn."""
        keys, numbers = self.keys.flatten(0, 1), torch.arange(self.entries, device=key.device)
        empty = (numbers >= self.written[:, None]).flatten()
        with torch.no_grad():
            # The query's own length would not change the order.
            rough = torch.where(empty, _FAR, keys.square().sum(-1) - 2 * key @ keys.T)
            places = rough.unflatten(1, self.values.shape).topk(count, largest=False).indices
            places = places + torch.arange(0, len(keys), self.entries, device=key.device)[:, None]
        distances = (key[:, None, None] - keys[places]).square().sum(-1)
        return torch.where(empty[places], _FAR, distances), places
