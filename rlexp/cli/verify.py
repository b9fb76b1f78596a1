"""Train presets on several seeds and hold them to their `expect:` blocks.

  rlexp verify                          every preset that has one
  rlexp verify cartpole_ppo --seeds 10

A preset passes if at least 4 in 5 seeds reach its scores in the final test, which plays episodes
that neither training nor the choice of best.pt has seen. The runs share all cores, and the table
comes at the end, or at Ctrl-C for the presets that are done.
"""

from argparse import ArgumentParser, Namespace

from rlexp.cli.options import add_jobs


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("presets", nargs="*", metavar="PRESET", help="names, and KEY=VALUE overrides for them all")
    add("--seeds", type=int, default=5, help="how many (default: %(default)s)")
    add("--first-seed", type=int, default=1001, help="default: %(default)s")
    add("--episodes", type=int, help="in each final test (default: the preset's own, or 100)")
    add_jobs(parser)


def main(options: Namespace) -> int:
    from rlexp.sweeps.verify import verify

    names = [word for word in options.presets if "=" not in word]
    overrides = [word for word in options.presets if "=" in word]
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    return 0 if verify(names, overrides, seeds, options.episodes, options.jobs) else 1
