"""Running the command in this process."""

from ildcad.cli.main import main


def ildcad(*arguments):
    return main(list(map(str, arguments)))
