"""``ildcad card``."""

import argparse
from pathlib import Path

from ildcad.cli.options import Commands

SHIPPED_NAMES = ("radiograph", "radiograph-paper", "lung-fields", "progression", "lung-atlases")


def add_parser(commands: Commands) -> None:
    summary = "show what a model was trained on, how it measured, and its limits"
    parser = commands.add_parser("card", help=summary, description=summary)
    parser.add_argument("model", metavar="MODEL", help=f"a model file, or one of {', '.join(SHIPPED_NAMES)}")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from ildcad.io.models import SHIPPED, read_model

    name = arguments.model
    print(read_model(SHIPPED / f"{name}.npz" if name in SHIPPED_NAMES else Path(name)).card.rstrip())
