"""Options that several commands take."""

from argparse import ArgumentParser


def add_jobs(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-j", "--jobs", type=int, metavar="N", help="how many run at once (default: all cores)"
    )
