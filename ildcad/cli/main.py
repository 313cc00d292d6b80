"""The ``ildcad`` command.

Each module in ``commands`` has ``add_parser(commands)``, which sets ``run(arguments)`` as the parser's default. The
modules import their workflow inside ``run``, so that ``--help`` and light commands start at once.
"""

import argparse
import io
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType

import ildcad
from ildcad.errors import InputError, in_plain_words


def _add_commands(parser: argparse.ArgumentParser, package: ModuleType) -> None:
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for found in pkgutil.iter_modules(package.__path__):
        module = import_module(f"{package.__name__}.{found.name}")
        if found.ispkg:
            summary = module.__doc__ or ""
            _add_commands(
                commands.add_parser(found.name, help=summary.lower().rstrip("."), description=summary), module
            )
        else:
            module.add_parser(commands)


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status: 0 done, 1 unusable input, 2 wrong arguments."""
    parser = argparse.ArgumentParser(prog="ildcad", description=ildcad.__doc__, epilog=ildcad.RESEARCH_USE)
    parser.add_argument("--version", action="version", version=f"ildcad {ildcad.__version__}")
    _add_commands(parser, import_module("ildcad.cli.commands"))
    arguments = parser.parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a case's name may lie outside the terminal's encoding
    try:
        return arguments.run(arguments) or 0
    except (InputError, OSError, MemoryError) as error:
        print(f"ildcad: {in_plain_words(error)}", file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    return 1
