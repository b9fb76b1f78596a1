"""The sets of runs whose scores can be compared: each task, and all tasks on a common scale."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from rlexp.core.errors import RlexpError
from rlexp.core.trees import Array
from rlexp.core.wording import number
from rlexp.reports import statistics

ALL_TASKS = "all tasks"
References = Mapping[str, tuple[float, float]]  # by task, the scores that count as 0 and as 1


@dataclass(frozen=True)
class Contest:
    task: str
    runs: pd.DataFrame  # those without a score too
    scales: References | None = None  # how its scores were normalised, if they were
    left_out: list[str] = field(default_factory=list)  # groups that lack some of its tasks

    @property
    def measure(self) -> str:
        return "normalised score" if self.scales else self.runs["measure"].iloc[0]

    @property
    def description(self) -> str:
        return f"final test {self.measure}, {'higher' if self.sign > 0 else 'lower'} is better"

    @property
    def sign(self) -> int:
        """1 if more is better, else -1."""
        return 1 if self.scales or self.runs["best_is"].iloc[0] == "highest" else -1

    @cached_property
    def scored(self) -> pd.DataFrame:
        return self.runs[self.runs["score"].notna()]

    @cached_property
    def samples(self) -> dict[str, tuple[Array, Array]]:
        """Each group's scores and their tasks."""
        return {name: sample(own) for name, own in self.scored.groupby("group", sort=False)}

    @cached_property
    def standings(self) -> dict[str, statistics.Estimate]:
        """Each group's IQM, best first. The mean breaks a tie."""
        iqms = {name: statistics.iqm(*sample) for name, sample in self.samples.items()}

        def badness(name: str) -> tuple[float, float]:
            mean = statistics.balanced_mean(*self.samples[name])
            return -self.sign * float(iqms[name].value), -self.sign * mean

        return {name: iqms[name] for name in sorted(iqms, key=badness)}

    def seeds(self, group: str) -> int:
        """On the task where the group has fewest."""
        return statistics.fewest(self.samples[group][1]) if group in self.samples else 0

    def improvement(self, group: str, over: str) -> statistics.Estimate:
        (ours, our_tasks), (theirs, their_tasks) = self.samples[group], self.samples[over]
        return statistics.improvement(self.sign * ours, our_tasks, self.sign * theirs, their_tasks)

    def written(self, score: float) -> str:
        """With the decimals of the leader's, so that a column of them lines up."""
        return number(score, next((each.value for each in self.standings.values()), 0))

    def span(self, low: float, high: float) -> str:
        return "-" if math.isnan(low) else f"{self.written(low)} to {self.written(high)}"

    def rescaled(self, values: Array, task: str) -> Array:
        zero, one = self.scales[task] if self.scales else (0, 1)
        return (values - zero) / (one - zero)


def sample(runs: pd.DataFrame) -> tuple[Array, Array]:
    return runs["score"].to_numpy(float), runs["task"].to_numpy(str)


def contests(runs: pd.DataFrame, references: References | None = None) -> list[Contest]:
    """One for each task, after one over all tasks if that has something to say."""
    if runs.empty:
        raise RlexpError("There are no runs to compare.")
    runs = runs.reset_index(drop=True).astype({"group": str})  # the frame may be a user's own
    known = runs[runs["group"] != ""]  # the others' configs are damaged
    if known.empty:
        return [Contest("unknown task", runs)]
    found = [Contest(task, own) for task, own in known.groupby("task", sort=False)]
    _check(references or {}, found)
    played = [contest for contest in found if len(contest.scored)]
    coverage = runs[runs["score"].notna()].groupby("group")["task"].nunique()
    complete = coverage.index[coverage == len(played)]
    if len(played) < 2 or len(complete) < (1 if references else 2):
        return found
    scales = {each.task: (references or {}).get(each.task) or _extremes(each) for each in played}
    overall = runs[runs["group"].isin(complete) & runs["task"].isin(scales)]
    zero, one = (overall["task"].map({t: s[end] for t, s in scales.items()}) for end in (0, 1))
    normalised = overall.assign(score=(overall["score"] - zero) / (one - zero))
    left_out = [group for group in known["group"].unique() if group not in complete]
    return [Contest(ALL_TASKS, normalised, scales, left_out), *found]


def _extremes(contest: Contest) -> tuple[float, float]:
    worst, best = (contest.sign * contest.scored["score"]).agg(["min", "max"])
    # If all runs score the same, they all get 1.
    return contest.sign * (worst if worst < best else best - max(1, abs(best))), contest.sign * best


def _check(references: References, found: list[Contest]) -> None:
    signs = {contest.task: contest.sign for contest in found}
    for task, (zero, one) in references.items():
        if task not in signs:
            raise RlexpError(
                f"There is no task {task} in these runs. They have {', '.join(signs)}."
            )
        if not 0 < signs[task] * (one - zero) < math.inf:
            raise RlexpError(
                f"The reference scores for {task} should be a poor one and then a better one, "
                f"not {zero:g} and {one:g}."
            )
