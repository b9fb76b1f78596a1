"""The maximum mean discrepancy (Gretton et al., 2012) between two samples of any sizes."""

from collections.abc import Callable

import numpy as np
from scipy.spatial.distance import cdist, pdist

from rlexp.core.trees import Array

# Of a squared distance, as a multiple of a bandwidth.
KERNELS: dict[str, Callable[[Array], Array]] = {
    "multiscale": lambda square: 1 / (1 + square),
    "rbf": lambda square: np.exp(-square / 2),
}


def discrepancy(ours: Array, theirs: Array, kernel: str, bandwidths: Array) -> float:
    """The unbiased estimate of its square, which is about 0 for samples that are alike."""

    def likeness(squares: Array) -> float:
        return float(KERNELS[kernel](squares[..., None] / bandwidths).mean())

    within = sum(likeness(pdist(sample, "sqeuclidean")) for sample in (ours, theirs))
    return within - 2 * likeness(cdist(ours, theirs, "sqeuclidean"))


def as_vectors(fragments: Array) -> Array:
    """The ends, then the other cities from left to right, so that their order does not show."""
    inner = fragments[:, 1:-1]
    inner = np.take_along_axis(inner, inner[..., :1].argsort(1), 1)
    return np.concatenate([fragments[:, [0, -1]], inner], 1).reshape(len(fragments), -1)
