"""The ``ildcad`` command.

Each command's module has ``add_parser(commands)``, which sets ``run(arguments)`` as the parser's default. The modules
import their workflow inside ``run``, so that ``--help`` and light commands start at once.
"""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

import ildcad
from ildcad.errors import InputError

COMMANDS: list[str] = [
]


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status: 0 done, 1 unusable input, 2 wrong arguments."""
    parser = argparse.ArgumentParser(prog="ildcad", description=ildcad.__doc__, epilog=ildcad.RESEARCH_USE)
    parser.add_argument("--version", action="version", version=f"ildcad {ildcad.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        import_module(f"ildcad.cli.{name}").add_parser(commands)
    arguments = parser.parse_args(argv)
    try:
        return arguments.run(arguments) or 0
    except InputError as error:
        print(f"ildcad: {error}", file=sys.stderr)
    except OSError as error:
        print(f"ildcad: {error}. Check the path, its permissions and the free disk space.", file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    return 1
