"""Hypothesis strategies for Gymnasium's spaces."""

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

LARGEST = float(np.finfo(np.float32).max)
shapes = st.sampled_from([(1,), (3,), (2, 2)])
seeds = st.integers(0, 2**31)


@st.composite
def multi_discretes(draw):
    shape = draw(shapes)
    sizes = draw(arrays(np.int64, shape, elements=st.integers(1, 4)))
    return MultiDiscrete(sizes, start=draw(arrays(np.int64, shape, elements=st.integers(-3, 3))))


@st.composite
def boxes(draw):
    """Each number has bounds of its own, which may be equal, infinite or the largest float32."""
    dtype = draw(st.sampled_from([np.float32, np.float64, np.int32, np.uint8]))
    shape = draw(st.just(()) | shapes)
    if np.issubdtype(dtype, np.integer):
        lows = highs = st.integers(0 if dtype is np.uint8 else -9, 99)
    else:
        finite = st.floats(-1e3, 1e3, width=np.finfo(dtype).bits)
        lows = finite | st.sampled_from([0, -np.inf, -LARGEST])
        highs = finite | st.sampled_from([0, np.inf, LARGEST])
    ends = [draw(arrays(dtype, shape, elements=each)) for each in (lows, highs)]
    return Box(np.asarray(np.minimum(*ends)), np.asarray(np.maximum(*ends)), dtype=dtype)


def nested(leaves):
    def branch(inner):
        branches = st.lists(inner, min_size=1, max_size=3)
        unsorted = branches.map(lambda spaces: Dict(list(zip("zam", spaces, strict=False))))
        return branches.map(Tuple) | unsorted

    return st.recursive(leaves, branch, max_leaves=4)


discrete_leaves = st.one_of(
    st.builds(Discrete, st.integers(1, 5), start=st.integers(-3, 3)),
    multi_discretes(),
    st.builds(MultiBinary, st.integers(1, 3) | shapes),
)
discrete_spaces = nested(discrete_leaves)
continuous_spaces = nested(boxes())
any_spaces = nested(discrete_leaves | boxes())
