"""``ildcad cases``."""

import argparse
from pathlib import Path

from ildcad.cli.options import Commands
from ildcad.errors import InputError


def add_parser(commands: Commands) -> None:
    summary = "list annotated cases, and make a training manifest of them"
    parser = commands.add_parser("cases", help=summary, description=summary)
    parser.add_argument("folder", type=Path, metavar="DIR", help="holds a folder for each case")
    parser.add_argument("--out", type=Path, metavar="MANIFEST", help="list the finished cases in this CSV file")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier manifest")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from ildcad.reference.worklist import list_cases, write_manifest

    if not (entries := list_cases(arguments.folder)):
        raise InputError(f"{arguments.folder} holds no case. Give the folder that the case folders are in.")
    width = max(len(entry.folder.name) for entry in entries)
    for entry in entries:
        print(f"{entry.folder.name:{width}}  {entry.status:11}  {entry.detail}".rstrip())
    if arguments.out:
        count = write_manifest(entries, arguments.out, arguments.overwrite)
        print(f"Listed {count} of {len(entries)} cases in {arguments.out}")
