"""``ildcad agreement``."""

import argparse
from pathlib import Path

from ildcad.cli.cohorts import add_seed
from ildcad.cli.findings import show_ending, show_raters
from ildcad.cli.options import Commands, add_output


def add_parser(commands: Commands) -> None:
    summary = "measure raters against a reference and against each other"
    parser = commands.add_parser("agreement", help=summary, description=summary)
    parser.add_argument(
        "ratings", type=Path, metavar="RATINGS", help="a CSV table: case, reference, and a column for each rater"
    )
    add_output(parser, "DIR", "gets report.pdf, result.json and each table")
    add_seed(parser, "for the bootstrap")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from ildcad.workflows.agreement import measure_agreement

    result = measure_agreement(arguments.ratings, arguments.out, arguments.seed, arguments.overwrite)
    show_raters(result)
    return show_ending(result, arguments.out)
