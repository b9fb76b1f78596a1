"""What the sets share in which rlexp and every peer that can do the same training."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from benchmarks import table
from benchmarks.jobs import Job, Plan, peer_job, rlexp_job
from benchmarks.peers import PEERS
from benchmarks.rows import Row
from benchmarks.table import Check, Timed

COLUMNS = table.times(*table.MEASURES) | {
    "env_steps": ("Steps", ",.0f"),
    "updates": ("Updates", ",.0f"),
    "return": ("Return", ".0f"),
}


def jobs(name: str, row: Row, plan: Plan, probe: str | None = None) -> Iterator[Job]:
    row = row.scaled(plan.scale)
    able = [side for side, peer in PEERS.items() if not peer.lacks(row)]
    peers = (peer_job(name, side, row) for side in able)
    for job in rlexp_job(name, "rlexp", row, plan.backend, probe), *peers:
        yield job
        if plan.cold and job.compiles:
            yield replace(job, cold=True)


def tables(
    timed: list[Timed], rows: dict[str, Row], judge: Callable[[Timed, list[Timed]], list[Check]]
) -> Iterator[str]:
    """`judge` gets rlexp's times on a row and the peers'."""
    sides = table.by_row(timed)
    ours = [each for each in timed if each.job.side == "rlexp" and not each.job.cold]
    yield table.checks_table(
        check for each in ours for check in judge(each, table.peers_among(sides[each.job.row]))
    )
    yield table.figures_table(timed, COLUMNS)
    reasons = {name: left_out(row) for name, row in rows.items() if name in sides}
    yield table.markdown(["Row", "Left out"], [each for each in reasons.items() if each[1]])


def left_out(row: Row) -> str:
    by_reason: dict[str, list[str]] = {}
    for peer in PEERS.values():
        if not peer.on_request and (reason := peer.lacks(row)):
            by_reason.setdefault(reason, []).append(peer.title)
    return "; ".join(f"{', '.join(titles)}: {reason}" for reason, titles in by_reason.items())
