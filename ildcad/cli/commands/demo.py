"""``ildcad demo``."""

import argparse

from ildcad.cli.options import Commands, add_output
from ildcad.cli.terminal import progress_bar


def add_parser(commands: Commands) -> None:
    summary = "run all three workflows on generated phantoms"
    parser = commands.add_parser("demo", help=summary, description=summary)
    add_output(parser, "DIR", "gets the phantoms, the results and their pictures")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from ildcad.workflows.demo import run_demo

    with progress_bar() as progress:
        findings = run_demo(arguments.out, arguments.overwrite, progress)
    print("All images are simulated.", *findings, sep="\n")
