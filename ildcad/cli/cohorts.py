"""What the commands that run over many cases share."""

import argparse
import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ildcad.cli.terminal import show_cautions

if TYPE_CHECKING:
    from ildcad.cohort.folders import Outcome
    from ildcad.cohort.runner import Workers


def whole_number(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of {least} or more.")
        return int(text)

    return parse


def add_workers(parser: argparse.ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--jobs", type=whole_number(1), default=1, metavar="N", help="cases to work on at once")
    choice.add_argument("--scheduler", metavar="ADDRESS", help="a Dask scheduler whose workers see the same files")


def add_cache(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cache", type=Path, metavar="DIR", help="keeps features (default: ildcad-cache beside --out)")


def add_seed(parser: argparse.ArgumentParser, description: str) -> None:
    parser.add_argument("--seed", type=whole_number(0), default=0, metavar="N", help=description)


def workers(arguments: argparse.Namespace) -> "Workers":
    from ildcad.cohort.runner import Workers

    return Workers(arguments.jobs, arguments.scheduler)


def show_failures(failures: Mapping[str, str]) -> int:
    """List the cases that were left out, and return the exit status."""
    for case, cause in failures.items():
        print(f"ildcad: {case}: {cause}", file=sys.stderr)
    return int(bool(failures))


def show_outcomes(outcomes: Sequence["Outcome"], describe: Callable[[dict[str, Any]], str], out: Path) -> int:
    """A line for each case and one for the cohort. Returns the exit status."""
    from ildcad.cohort.folders import FAILED, KEPT, REDONE

    for outcome in outcomes:
        if outcome.result:
            notes = {KEPT: " (kept: already done and up to date)", REDONE: f" (redone: {outcome.reason})"}
            print(f"{outcome.case}: {describe(outcome.result)}{notes.get(outcome.status, '')}")
            show_cautions(outcome.result["cautions"])
    if len(outcomes) > 1:
        counts = Counter(outcome.status for outcome in outcomes)
        print(f"{', '.join(f'{count} {status}' for status, count in counts.items())}. See {out / 'summary.csv'}.")
    return show_failures({outcome.case: outcome.reason for outcome in outcomes if outcome.status == FAILED})
