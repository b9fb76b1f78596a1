"""Find a short round trip through the cities of a TSPLIB file, or of a table of coordinates.

  rlexp solve pr1002.tsp --out pr1002.tour
  rlexp solve stops.csv --out stops.tour --picture stops.png --seconds 10

A table has columns x and y, or latitude and longitude (lengths are then in km). The tour is
written in TSPLIB's format, with a table's rows counted from 1.
"""

from argparse import ArgumentParser, Namespace


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("instance", metavar="INSTANCE", help="a TSPLIB or CSV file")
    add("--out", metavar="TOUR", required=True, help="where to write the tour")
    add("--run", metavar="RUN", help="build with this run's policy (default: a fixed rule)")
    add("--picture", metavar="FILE", help="draw the tour, as .png, .pdf or .svg")
    add("--steps", type=int, help="of refinement (default: 4 a city, and 10,000 at least)")
    add("--seconds", type=float, help="refine until building and refining have taken this long")
    add("--seed", type=int, default=0, help="of the refinement (default: 0)")
    add("--decimal", choices=[".", ","], help="a table's decimal mark, if that is unclear")
    add("--trust", action="store_true", help="let the run import a network of your own")


def main(options: Namespace) -> int:
    from rlexp.domains.routing.solving import solve

    solution = solve(**vars(options))
    print(
        f"Wrote a tour of {len(solution.tour):,} cities to {options.out}"
        f"\n  Length   {solution.length:.10g} ({solution.built_length:.10g} before refinement)"
        f"\n  Metric   {solution.measured}"
        f"\n  Seconds  {solution.seconds:.1f}"
    )
    return 0
