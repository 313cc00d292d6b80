"""``ildcad lungs``."""

import argparse
from pathlib import Path

from ildcad.cli.options import Commands, add_output, add_series, add_spacing
from ildcad.cli.terminal import progress_bar, show_cautions


def add_parser(commands: Commands) -> None:
    summary = "segment the lungs in a radiograph or a CT scan"
    parser = commands.add_parser("lungs", help=summary, description=summary)
    parser.add_argument("input", type=Path, metavar="INPUT", help="a frontal chest radiograph or a chest CT")
    add_output(parser, "MASK", "on the input's grid: 1 right, 2 left")
    add_spacing(parser)
    add_series(parser)
    parser.add_argument("--atlases", type=Path, metavar="FILE", help="your own CT atlases, from `ildcad train atlas`")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from ildcad.io.ct import is_ct

    path, out, overwrite = arguments.input, arguments.out, arguments.overwrite
    if is_ct(path):
        from ildcad.workflows.ct_lungs import segment_ct_file

        with progress_bar() as progress:
            show_cautions(segment_ct_file(path, out, arguments.series, arguments.atlases, overwrite, progress).cautions)
    else:
        from ildcad.workflows.radiograph_lungs import segment_radiograph_file

        show_cautions(segment_radiograph_file(path, out, arguments.spacing, overwrite).cautions)
