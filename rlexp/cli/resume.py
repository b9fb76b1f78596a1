"""Carry a run on from its last checkpoint, exactly as if it had never stopped.

rlexp resume RUN
rlexp resume RUN schedule.train=1M agent.lr=1e-4     extend it, with a new learning rate
"""

from argparse import ArgumentParser, Namespace


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="the run's folder")
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="settings to change")


def main(options: Namespace) -> int:
    from rlexp.experiment.api import resume

    resume(options.run, options.overrides)
    return 0
