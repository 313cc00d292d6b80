"""``ildcad detect``."""

import argparse
from pathlib import Path

from ildcad.cli.cohorts import add_workers, show_outcomes, workers
from ildcad.cli.options import Commands, add_dicom, add_output, add_spacing
from ildcad.cli.terminal import progress_bar


def add_parser(commands: Commands) -> None:
    summary = "map interstitial disease on chest radiographs"
    parser = commands.add_parser("detect", help=summary, description=summary)
    parser.add_argument(
        "images", type=Path, nargs="+", metavar="IMAGE", help="a frontal radiograph, a folder of them or a CSV manifest"
    )
    add_output(parser, "DIR", "gets a folder for each image, and summary.csv; results that are up to date are kept")
    add_spacing(parser)
    parser.add_argument("--lungs", type=Path, metavar="MASK", help="lung fields to use instead of the automatic ones")
    parser.add_argument("--model", type=Path, help="a model made by `ildcad train radiograph`")
    parser.add_argument("--preset", choices=("default", "paper"), default="default", help="the shipped model to use")
    parser.add_argument("--pdf", action="store_true", help="also write report.pdf")
    add_dicom(parser)
    add_workers(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from ildcad.radiograph.model import PRESETS
    from ildcad.workflows.detect import DetectOptions, detect_files

    model = arguments.model or PRESETS[arguments.preset]
    options = DetectOptions(model, arguments.lungs, arguments.spacing, arguments.pdf, arguments.dicom)
    with progress_bar() as progress:
        outcomes = detect_files(
            arguments.images, arguments.out, options, workers(arguments), arguments.overwrite, progress
        )
    return show_outcomes(outcomes, lambda result: f"score {result['score']:.2f}", arguments.out)
