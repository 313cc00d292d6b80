"""``ildcad detect``."""

import argparse
import sys
from pathlib import Path

from ildcad.cli.options import Commands, add_output, add_spacing
from ildcad.cli.terminal import progress_bar, show_cautions


def add_parser(commands: Commands) -> None:
    summary = "map interstitial disease on chest radiographs"
    parser = commands.add_parser("detect", help=summary, description=summary)
    parser.add_argument("images", type=Path, nargs="+", metavar="IMAGE", help="a frontal chest radiograph")
    add_output(parser, "DIR", "gets a folder for each image, and summary.csv")
    add_spacing(parser)
    parser.add_argument("--lungs", type=Path, metavar="MASK", help="lung fields to use instead of the automatic ones")
    parser.add_argument("--model", type=Path, help="a model made by `ildcad train radiograph`")
    parser.add_argument("--preset", choices=("default", "paper"), default="default", help="the shipped model to use")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from ildcad.radiograph.model import load_model
    from ildcad.workflows.detect import detect_files

    model = load_model(arguments.model, arguments.preset)
    with progress_bar() as progress:
        outcomes = detect_files(
            arguments.images, arguments.out, model, arguments.lungs, arguments.spacing, arguments.overwrite, progress
        )
    for outcome in outcomes:
        if outcome.result:
            print(f"{outcome.case}: score {outcome.result['score']:.2f}")
            show_cautions(outcome.result["cautions"])
        else:
            print(f"ildcad: {outcome.case}: {outcome.error}", file=sys.stderr)
    return int(any(outcome.error for outcome in outcomes))
