"""Options that several commands share."""

import argparse
import math
from pathlib import Path
from typing import TypeAlias

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


def add_output(parser: argparse.ArgumentParser, metavar: str, description: str) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar=metavar, help=description)
    parser.add_argument("--overwrite", action="store_true", help="replace earlier results")


def add_dicom(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dicom", action="store_true", help="also write DICOM objects for the source's study")


def add_spacing(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--spacing", type=_spacing, metavar="MM", help="the radiograph's pixel size, as MM or X,Y")


def add_series(parser: argparse.ArgumentParser, option: str = "--series") -> None:
    parser.add_argument(option, metavar="NUMBER", help="the series to read, where a DICOM folder holds several")


def _spacing(text: str) -> tuple[float, float]:
    if text.startswith("0,") and text[2:].isdigit():  # no pixel is 0 wide, so this is a decimal comma
        text = text.replace(",", ".")
    try:
        sizes = [float(size) for size in text.split(",")]
    except ValueError:
        sizes = []
    if len(sizes) not in (1, 2) or not all(0 < size < math.inf for size in sizes):
        raise argparse.ArgumentTypeError(f"{text!r} is not a pixel size. Write millimetres, as 0.143 or 0.14,0.16.")
    return sizes[0], sizes[-1]
