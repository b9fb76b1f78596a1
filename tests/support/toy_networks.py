"""Networks of the kind that users write, for `agent.network`."""

import numpy as np
import torch
from torch import nn


class Plain(nn.Module):
    def __init__(self, observation_space):
        super().__init__()
        self.layer = nn.Linear(observation_space.shape[0], 12)

    def forward(self, observation):
        return self.twist(self.layer(observation))

    def twist(self, features):
        return features.tanh()


class Regularized(Plain):
    def __init__(self, observation_space):
        super().__init__(observation_space)
        # A bias before batch norm has a gradient of pure rounding error, which Adam blows up.
        self.layer.bias = None
        self.after = nn.Sequential(nn.BatchNorm1d(12), nn.Tanh(), nn.Dropout(0.25))

    def twist(self, features):
        return self.after(features)


class ReadsAValue(Plain):
    def twist(self, features):
        return features / (1 + features.abs().max().item())


class GoesThroughNumPy(Plain):
    def twist(self, features):
        return features - float(features.detach().numpy().mean())


class Counts(Plain):
    calls = 0

    def twist(self, features):
        self.calls += 1
        return features * (1 + 1 / self.calls)


class AddsNumPyNoise(Plain):
    def twist(self, features):
        return features + torch.from_numpy(np.random.normal(size=12).astype(np.float32))


class ReassignsABuffer(Plain):
    def __init__(self, observation_space):
        super().__init__(observation_space)
        self.register_buffer("centre", torch.zeros(12))

    def twist(self, features):
        self.centre = 0.9 * self.centre + 0.1 * features.detach().mean(0)
        return features - self.centre


class Sours(Plain):
    """Gives NaN in every update after its first `good` passes."""

    def __init__(self, observation_space, good):
        super().__init__(observation_space)
        self.good = good

    def twist(self, features):
        self.good -= self.training
        return features * torch.nan if self.training and self.good < 0 else features
