"""``ildcad features``."""

import argparse
from pathlib import Path

from ildcad.cli.options import Commands, add_output, add_spacing
from ildcad.cli.terminal import show_cautions


def add_parser(commands: Commands) -> None:
    summary = "save a radiograph's 126 texture features"
    parser = commands.add_parser("features", help=summary, description=summary)
    parser.add_argument("image", type=Path, metavar="IMAGE", help="a frontal chest radiograph")
    add_output(parser, "F.npz", "gets `features`, `points`, `names` and `side`")
    add_spacing(parser)
    parser.add_argument("--lungs", type=Path, metavar="MASK", help="lung fields to use instead of the automatic ones")
    parser.add_argument("--preset", choices=("paper",), default="paper", help="the feature set")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from ildcad.workflows.features import write_features

    chest = write_features(arguments.image, arguments.out, arguments.lungs, arguments.spacing, arguments.overwrite)
    show_cautions(chest.cautions)
