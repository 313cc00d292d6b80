"""``ildcad transfer``."""

import argparse
from pathlib import Path

from ildcad.cli.options import Commands, add_dicom, add_output, add_series, add_spacing
from ildcad.cli.terminal import progress_bar, show_cautions
from ildcad.errors import InputError


def add_parser(commands: Commands) -> None:
    summary = "carry lesions from a CT scan to the same patient's radiograph"
    parser = commands.add_parser("transfer", help=summary, description=summary)
    parser.add_argument("ct", type=Path, metavar="CT", help="a chest CT; or, alone, a saved case's folder")
    parser.add_argument("radiograph", type=Path, nargs="?", metavar="RADIOGRAPH", help="a frontal chest radiograph")
    parser.add_argument("--lesions", type=Path, metavar="MASK", help="a 3D mask in the CT's space, 0 outside lesions")
    parser.add_argument("--case", type=Path, metavar="DIR", help="a saved case whose images are now CT and RADIOGRAPH")
    add_output(parser, "DIR", "becomes a case folder, with reference.nrrd and landmarks.csv")
    parser.add_argument(
        "--landmarks",
        type=Path,
        nargs="+",
        default=[],
        metavar="FILE",
        help="a table like landmarks.csv, or two Slicer point lists: the CT's, then the radiograph's",
    )
    parser.add_argument(
        "--lungs",
        type=Path,
        action="append",
        default=[],
        metavar="MASK",
        help="the lungs of the CT or of the radiograph, instead of the automatic ones; repeat it for both",
    )
    parser.add_argument("--preset", choices=("default", "paper"), help="`paper` warps the flat projection alone")
    add_spacing(parser)
    add_series(parser)
    add_dicom(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from ildcad.reference.case import read_case
    from ildcad.reference.pair import read_case_scan, relocated
    from ildcad.workflows.transfer import TransferOptions, transfer_case, transfer_files

    given = arguments
    options = TransferOptions(
        given.preset, given.landmarks, given.lungs, given.spacing, given.series, given.dicom, given.overwrite
    )
    if given.radiograph and not given.case:
        if not given.lesions:
            raise InputError("No lesions were given. Add --lesions MASK, or draw them in ILD Annotate.")
        with progress_bar() as progress:
            result = transfer_files(given.ct, given.radiograph, given.lesions, given.out, options, progress)
    else:
        case = read_case(given.case or (given.ct.parent if given.ct.name == "case.json" else given.ct))
        if given.lesions or given.lungs or given.spacing:
            raise InputError("A saved case has its own lesions, lungs and pixel size. Leave those options out.")
        if given.case:
            case = relocated(case, given.ct, given.radiograph, given.series)
            read_case_scan(case)
        result = transfer_case(case, given.out, options)
    print(
        f"{result['abnormal_cm2']:.0f} sq cm abnormal; {result['hidden_percent']:.0f}% of the lesions' shadow is hidden"
    )
    show_cautions(result["cautions"])
