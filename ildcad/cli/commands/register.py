"""``ildcad register``."""

import argparse
from pathlib import Path

from ildcad.cli.options import Commands, add_output, add_series
from ildcad.cli.terminal import progress_bar, show_cautions


def add_parser(commands: Commands) -> None:
    summary = "align a follow-up chest CT with its baseline"
    parser = commands.add_parser("register", help=summary, description=summary)
    parser.add_argument("baseline", type=Path, metavar="BASELINE", help="the earlier scan")
    parser.add_argument("followup", type=Path, metavar="FOLLOWUP", help="the later scan")
    add_output(parser, "DIR", "the folder for registered.nrrd, transform.h5 and result.json")
    parser.add_argument(
        "--preset", choices=("default", "paper"), default="default", help="paper: a mutual-information B-spline (slow)"
    )
    parser.add_argument(
        "--lungs", type=Path, nargs=2, default=(None, None), metavar="MASK", help="the baseline's and the follow-up's"
    )
    parser.add_argument("--atlases", type=Path, metavar="FILE", help="your own lung atlases, from `ildcad train atlas`")
    add_series(parser)
    add_series(parser, "--followup-series")
    parser.add_argument("--force", action="store_true", help="register although the patients or dates do not fit")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from ildcad.workflows.register import register_files

    with progress_bar() as progress:
        result = register_files(
            arguments.baseline,
            arguments.followup,
            arguments.out,
            method="paper" if arguments.preset == "paper" else "fast",
            series=(arguments.series, arguments.followup_series),
            lungs=tuple(arguments.lungs),
            atlases=arguments.atlases,
            force=arguments.force,
            overwrite=arguments.overwrite,
            progress=progress,
        )
    print(f"Results are in {arguments.out}.")
    show_cautions(result.summary()["cautions"])
