"""TD3 with behaviour cloning (Fujimoto and Gu, 2021)."""

from torch import Tensor

from rlexp.agents.td3 import TD3
from rlexp.core.schedules import Amount
from rlexp.core.settings import setting


class TD3BC(TD3):
    """TD3 whose actor also keeps near the stored actions, where its critics can be trusted."""

    class Settings(TD3.Settings):
        alpha: Amount = setting(
            2.5, "the weight of the values against cloning, whatever their size"
        )

    def actor_losses(self, q: Tensor, point: Tensor, action: Tensor, weight: Tensor) -> Tensor:
        size = ((weight * q.detach().abs()).sum() / weight.sum()).clamp(min=1e-6)
        return (point - action).square().mean(-1) - self.dials.alpha * q / size
