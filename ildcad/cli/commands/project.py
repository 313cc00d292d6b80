"""``ildcad project``."""

import argparse
from pathlib import Path

from ildcad.cli.options import Commands, add_output, add_series
from ildcad.cli.terminal import show_cautions


def add_parser(commands: Commands) -> None:
    summary = "average a CT scan from front to back"
    parser = commands.add_parser("project", help=summary, description=summary)
    parser.add_argument("ct", type=Path, metavar="CT", help="a chest CT")
    add_output(parser, "IMAGE", "NRRD, NIfTI or MetaImage for mean HU in the scan's space; PNG for a picture")
    add_series(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from ildcad.workflows.project import project_file

    cautions = project_file(arguments.ct, arguments.out, arguments.series, arguments.overwrite)
    print(f"Wrote {arguments.out}")
    show_cautions(cautions)
