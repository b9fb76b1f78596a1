"""The sets of rows. Each module gives its `jobs`, and the `tables` of their results."""

from benchmarks.sets import agents, commands, headline, sizes, solved, startup

SETS = {
    "headline": headline,
    "agents": agents,
    "sizes": sizes,
    "solved": solved,
    "startup": startup,
    "commands": commands,
}
