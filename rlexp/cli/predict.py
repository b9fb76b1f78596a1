"""Let a run of feature acquisition order tests for each row of a table, and classify it.

  rlexp predict RUN patients.csv --out diagnoses.csv

The result has a row for each of the table's, in order: prediction, probability, acquired (the
features bought, in order, joined by |) and cost. The table needs no label.
"""

from argparse import ArgumentParser, Namespace


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("run", metavar="RUN", help="a run's folder, or one checkpoint file")
    add("table", metavar="TABLE", help="with the columns that the run was trained on")
    add("--out", metavar="CSV", help="where to write (default: standard output)")
    add("--decimal", choices=[".", ","], help="the table's decimal mark, if that is unclear")


def main(options: Namespace) -> int:
    from rlexp.core.wording import counted
    from rlexp.domains.acquisition.advice import as_csv, predict

    results = predict(**vars(options))
    if options.out:
        print(f"Wrote {counted(len(results), 'row')} to {options.out}")
    else:
        print(as_csv(results), end="")
    return 0
