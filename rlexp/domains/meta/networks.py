import torch
from gymnasium.spaces import Dict, Discrete
from torch import Tensor, nn

from rlexp.core.errors import RlexpError


class Crossed(nn.Module):
    """An `agent.network` for trials of a tabular task. It names the last state and action as a
    pair, alone and times the reward, so that a memory can give each pair a place of its own.
    """

    def __init__(self, observation_space: Dict) -> None:
        super().__init__()
        states = getattr(observation_space, "spaces", {}).get("before")
        if not isinstance(states, Discrete):
            raise RlexpError("Crossed needs trials of a Discrete task, with shows_before=true.")
        self.states = int(states.n)

    def forward(self, seen: dict[str, Tensor]) -> Tensor:
        states = torch.arange(self.states, device=seen["task"].device)
        pair = (
            (seen["before"] == states).unsqueeze(-1) * seen["last_action"].unsqueeze(1)
        ).flatten(1)
        return torch.cat(
            [seen["task"] == states, seen["ended"], pair, pair * seen["last_reward"]], 1
        )
