"""The answer to "which is better?" in words, claiming no more than the runs show."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

from rlexp.core.wording import listed
from rlexp.reports.contests import Contest

# With fewer, bootstrap intervals are far too narrow.
FEWEST_RUNS = 5
FEWEST_ON_EACH_TASK = 3
_SET_ASIDE = ("repeated", "pruned", "tuning")  # they lack a score by design


@dataclass(frozen=True)
class Verdict:
    kind: Literal["clear", "unclear", "too-few", "alone", "empty"]
    headline: str
    reasons: tuple[str, ...] = ()

    def __str__(self) -> str:
        return " ".join([f"{self.headline}.", *self.reasons])


def verdict(contest: Contest) -> Verdict:
    if not contest.standings:
        return Verdict("empty", "No run has a final score")
    leader, *others = contest.standings
    lead = contest.standings[leader]
    score = f"an IQM {contest.measure} of {contest.written(lead.value)}"
    if pd.notna(lead.low):
        score += f" (95% interval {contest.span(lead.low, lead.high)})"
    few = [group for group in contest.standings if _has_too_few(contest, group)]
    caveats = _caveats(contest, leader, few)
    if not others:
        return Verdict("alone", f"{leader} has {score}", ("It has no rival here.", *caveats))

    judged = (
        [] if leader in few else [group for group in others if not _has_too_few(contest, group)]
    )
    behind = [group for group in judged if _is_clear_of(contest, leader, group)]
    close = [group for group in judged if not _is_clear_of(contest, leader, group)]
    level = [group for group in others if contest.standings[group].value == lead.value]
    leads = f"{leader} {f'is level with {listed(level)}, at' if level else 'leads, with'} {score}."
    if close:
        reasons = [leads]
        if near := [group for group in close if contest.standings[group].value != lead.value]:
            reasons.append(f"Its interval overlaps that of {listed(near)}.")
        if behind:
            reasons.append(f"It is clearly ahead of {listed(behind)}.")
        if level:
            reasons.append("The learning curves show which gets there sooner.")
        return Verdict("unclear", "No clear winner", (*reasons, *caveats))
    if few:
        return Verdict("too-few", "Too few seeds to tell", (leads, *caveats))
    chance = contest.improvement(leader, others[0]).value
    reasons = [
        f"It has {score}, and no other group's interval reaches that.",
        f"One of its runs beats one of the runner-up, {others[0]}, {chance:.0%} of the time.",
    ]
    return Verdict("clear", f"{leader} is best", (*reasons, *caveats))


def _is_clear_of(contest: Contest, leader: str, group: str) -> bool:
    ours, theirs = contest.standings[leader], contest.standings[group]
    return bool(ours.low > theirs.high if contest.sign > 0 else ours.high < theirs.low)


def _has_too_few(contest: Contest, group: str) -> bool:
    runs = len(contest.samples[group][0])
    return runs < FEWEST_RUNS or contest.seeds(group) < FEWEST_ON_EACH_TASK


def _caveats(contest: Contest, leader: str, few: list[str]) -> list[str]:
    caveats = []
    if few:
        who = "any group" if len(few) == len(contest.standings) > 1 else listed(few)
        needed = f"{FEWEST_ON_EACH_TASK} on each task" if contest.scales else str(FEWEST_RUNS)
        caveats.append(f"There are too few seeds to judge {who}: run at least {needed}.")
    wanted = contest.runs[~contest.runs["status"].isin(_SET_ASIDE)]
    own = wanted[wanted["group"] == leader]
    if lost := own["score"].isna().sum():
        caveats.append(f"{leader} has no score for {lost} of its {len(own)} runs.")
    if unranked := [group for group in wanted["group"].unique() if group not in contest.samples]:
        caveats.append(f"No run of {listed(unranked)} has a score.")
    if contest.left_out:
        caveats.append(f"Left out, for lack of a score on some task: {listed(contest.left_out)}.")
    return caveats
