"""What the commands that evaluate share."""

import argparse
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ildcad.cli.cohorts import show_failures
from ildcad.cli.terminal import show_cautions
from ildcad.report.numbers import with_interval


def add_tested_model(parser: argparse.ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--model", type=Path, help="test this model as it is, instead of cross-validating")
    choice.add_argument("--shipped", action="store_true", help="test the shipped model as it is")


def show_raters(result: Mapping[str, Any]) -> None:
    for name, found in result["raters"].items():
        accuracy, kappa = (with_interval(found[key], found[f"{key}_interval"], 3) for key in ("accuracy", "kappa"))
        print(f"  {name}: accuracy {accuracy}, kappa {kappa}")


def show_ending(result: Mapping[str, Any], out: Path) -> int:
    """Returns the exit status."""
    show_cautions(result["cautions"])
    print(f"The report is {out / 'report.pdf'}.")
    return show_failures(result.get("failures", {}))
