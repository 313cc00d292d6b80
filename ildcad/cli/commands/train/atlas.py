"""``ildcad train atlas``."""

import argparse
from pathlib import Path

from ildcad.cli.options import Commands, add_output
from ildcad.cli.terminal import progress_bar


def add_parser(commands: Commands) -> None:
    summary = "make lung atlases for CT from your own scans"
    parser = commands.add_parser("atlas", help=summary, description=summary)
    parser.add_argument(
        "manifest", type=Path, metavar="MANIFEST", help="a CSV file: image, and optionally lungs, series"
    )
    add_output(parser, "FILE", "the atlases, for --atlases or ILDCAD_ATLASES")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from ildcad.workflows.train_atlas import train_atlases

    with progress_bar() as progress:
        count = train_atlases(arguments.manifest, arguments.out, arguments.overwrite, progress)
    print(f"Atlases made: {count}. Use them with --atlases {arguments.out}.")
