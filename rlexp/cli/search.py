"""Search ranges of settings with Optuna, and write the winner as a preset.

  rlexp search preset=cartpole_ppo 'agent.lr=tag(log,interval(1e-4,1e-2))' agent.epochs=2,4,8

  interval(0.9,0.999)            any number between the two
  int(interval(1,20))            any whole number
  tag(log,interval(1e-4,1e-2))   either of these on a logarithmic scale
  range(64,513,64)               64, 128, ... 512
  choice(tanh,relu) or a,b,c     one of these

A trial whose tests fall behind the others' is stopped early. `rlexp resume FOLDER` carries on.
"""

from argparse import ArgumentParser, Namespace

from rlexp.cli.options import add_jobs


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("overrides", nargs="+", metavar="KEY=VALUE", help="a preset, fixed settings and ranges")
    add("--trials", type=int, default=30, help="how many (default: %(default)s)")
    add("--seeds", type=int, default=3, help="for each trial (default: %(default)s)")
    add("--fresh-seeds", type=int, default=5, help="for the winner (default: %(default)s)")
    add("--no-pruning", action="store_true", help="run every trial to its end")
    add_jobs(parser)


def main(options: Namespace) -> int:
    from rlexp.sweeps.search import Brief, run_search

    brief = Brief(
        options.overrides,
        options.trials,
        options.seeds,
        options.fresh_seeds,
        pruning=not options.no_pruning,
        at_once=options.jobs,
    )
    return 0 if run_search(brief) else 1
