"""A histogram cannot hold a return that lies past its ends, so its agent watches for them."""

import logging

import numpy as np

from rlexp.core.steps import Batch
from rlexp.learning.value_forms import Categorical

log = logging.getLogger(__name__)
_SHARE_OUTSIDE = 0.05  # at each end, that is put up with
_LEAST_KNOWN = 0.05  # of the discounted future; from less, a guess would be mostly noise


class RangeWatch:
    """Widens a histogram that the returns have outgrown, or says so if its ends are fixed."""

    def __init__(self, form: Categorical, fixed: bool) -> None:
        self.form = form
        self.fixed = fixed
        self.warned = False

    def check(self, outcomes: Batch) -> bool:
        """Given rows with their rewards summed as far as is known, say whether it was widened."""
        lowest, highest = usual_returns(outcomes)
        support = self.form.support.tolist()
        slack = (support[1] - support[0]) / 2
        low, high = support[0] - slack, support[-1] + slack
        if self.warned or (low <= lowest and highest <= high):
            return False
        found = f"Discounted returns run from {lowest:.4g} to {highest:.4g}"
        if self.fixed:
            self.warned = True
            log.warning(
                f"{found}, and agent.value_range=[{support[0]:g},{support[-1]:g}] cuts them off. "
                "Widen it, or let it follow them with agent.value_range=null."
            )
            return False
        # Stretching all values alike leaves each state's best action as it is.
        self.form.support *= 2 ** np.ceil(np.log2(max(lowest / low, highest / high)))
        log.warning(f"{found}, so the histogram now reaches ±{self.form.support[-1]:g}.")
        return True


def usual_returns(outcomes: Batch) -> tuple[float, float]:
    """Where an episode's end is not known, it is taken to go on earning as it did."""
    known = np.maximum(1 - outcomes.discount, 1e-12)
    enough = (outcomes.discount < 1) & (known.mean() >= _LEAST_KNOWN)
    returns = np.where(enough, outcomes.reward / known, outcomes.reward)
    levels = [_SHARE_OUTSIDE, 1 - _SHARE_OUTSIDE]
    lowest, highest = np.quantile(returns, levels, method="inverted_cdf", weights=known)
    return float(lowest), float(highest)
