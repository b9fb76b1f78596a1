"""A memory that is shaped for trials of a tabular task."""

import torch
from torch import Tensor, nn

from rlexp.core.actions import DiscreteActions
from rlexp.core.errors import RlexpError
from rlexp.core.spaces import Spaces
from rlexp.core.steps import LAST_ACTION, LAST_REWARD, Observation
from rlexp.networks.recurrent import GRU, Recurrent
from rlexp.networks.tables import StateNumbers

_MOST_PAIRS = 10_000


class PairMemory(Recurrent):
    """One small GRU, with a state of its own for each pair of a place and an action. A pair's state
    takes in the rewards that it earned, and the policy reads those of the place that it is in.

    A plain GRU would have to discover the same wiring once for every pair.
    """

    def __init__(self, spaces: Spaces, size: int = 4, trial_steps: int = 100) -> None:
        super().__init__()
        if LAST_REWARD not in spaces.leaves or not isinstance(spaces.actions, DiscreteActions):
            raise RlexpError("PairMemory needs trials with discrete actions, as environment=mdps.")
        if not all(isinstance(count, int) and count > 0 for count in (size, trial_steps)):
            raise RlexpError("PairMemory's size and trial_steps should be whole numbers above 0.")
        self.numbers = StateNumbers(spaces, "observation.task", _MOST_PAIRS)
        self.gru = GRU(nn.Identity(), 1, size)
        self.size, self.tick = size, 1 / trial_steps
        self.places, self.actions = self.numbers.count, spaces.actions.outputs
        # The pairs' states, the latest place and the time.
        self.sizes = [size * self.places * self.actions, self.places, 1]
        self.state_size = sum(self.sizes)

    def inputs(self, observation: Observation) -> Tensor:
        places = torch.arange(self.places, device=self.gru.bias.device)
        place = (self.numbers(observation)[:, None] == places).float()
        return torch.cat(
            [place, observation[LAST_ACTION], self.gru.inputs(observation[LAST_REWARD])], 1
        )

    def cell(self, inputs: Tensor, state: Tensor) -> Tensor:
        place, action, earned = inputs.tensor_split([self.places, self.places + self.actions], 1)
        pairs, before, time = state.split(self.sizes, 1)
        pairs = pairs.unflatten(1, (self.size, -1))
        taken = (
            (before.detach().unsqueeze(2) * action.detach().unsqueeze(1)).flatten(1).unsqueeze(1)
        )
        old = (pairs * taken).sum(2)
        pairs = pairs + taken * (self.gru.cell(earned, old) - old).unsqueeze(2)
        return torch.cat([pairs.flatten(1), place, time + self.tick], 1)

    def features(self, states: Tensor) -> Tensor:
        pairs, place, time = states.split(self.sizes, 1)
        pairs = pairs.unflatten(1, (self.size, self.places, self.actions))
        here = (pairs * place.detach()[:, None, :, None]).sum(2)
        return torch.cat([here.flatten(1), place, time], 1)
