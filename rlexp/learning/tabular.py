"""Learning in a table: Q-learning, which without a discount is a bandit's running mean."""

from typing import Literal

import torch
from torch import Tensor

from rlexp.core.errors import RlexpError
from rlexp.core.settings import Settings, setting

_TINY = 1e-6
_TIE = 1e-5  # values this close count as equal, and the action that was tried less wins


class Rule(Settings):
    rule: Literal["greedy", "ucb", "thompson"] = setting(
        "greedy", "rank actions by their value, its upper bound (UCB1), or a draw of its posterior"
    )
    epsilon: float = setting(0.0, "the chance of a random action instead", ge=0, le=1)
    optimism: float = setting(1.0, "ucb: the weight of the bound", ge=0)
    draws: int = setting(1, "thompson: take the highest of this many", gt=0, le=1000)
    initial_value: float = setting(0.0, "of every action")
    initial_visits: float = setting(0.0, "how many visits that value counts for", ge=0)
    step_size: float | None = setting(
        None, "how far a value moves to its target; by default it is their mean", gt=0, le=1
    )


def entries(rule: Rule, table: Tensor, line: Tensor) -> tuple[Tensor, Tensor]:
    """The visits and the values of the actions in each row's line.

    A table is [lines, 2, actions]: how far the visits and the values have moved from their start.
    """
    visits, moved = table[line].unbind(1)
    return rule.initial_visits + visits, rule.initial_value + moved


def changes(rule: Rule, table: Tensor, line: Tensor, taken: Tensor, target: Tensor) -> Tensor:
    """What each row adds to its line. `taken` is its action, one-hot, or zeros for none.

    Rows that meet in one entry move it together, towards the mean of their targets.
    """
    visits, values = entries(rule, table, line)
    meeting = torch.zeros_like(table[:, 0]).index_add(0, line, taken)[line]
    among = meeting / rule.step_size if rule.step_size else visits + meeting
    return torch.stack([taken, taken * (target[:, None] - values) / among.clamp(min=1)], 1)


def scores(rule: Rule, visits: Tensor, values: Tensor) -> Tensor:
    """What the rule ranks the actions by. Like dropout, it draws from torch's generator."""
    if rule.rule == "ucb":
        total = visits.sum(1, keepdim=True).clamp(min=2)
        values = values + rule.optimism * (2 * total.log() / visits.clamp(min=_TINY**3)).sqrt()
    elif rule.rule == "thompson":
        if ((values < 0) | (values > 1)).any():
            raise RlexpError("Thompson sampling needs rewards from 0 to 1.")
        wins, losses = ((share * visits).clamp(min=_TINY) for share in (values, 1 - values))
        values = torch.distributions.Beta(wins, losses).sample((rule.draws,)).amax(0)
    else:
        values = values + _TIE / (1 + visits)
    if rule.epsilon:
        explores = torch.rand_like(values[:, :1]) < rule.epsilon
        values = torch.where(explores, torch.rand_like(values), values)
    return values
