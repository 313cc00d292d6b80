"""The ``ildcad`` process: ``cli.main`` with the settings that suit a short life."""

import gc
import sys

from ildcad.cli.main import main
from ildcad.threads import let_idle_blas_sleep


def run() -> None:
    let_idle_blas_sleep()
    gc.set_threshold(30_000)  # at the usual 700, collecting takes a fifth of the time of the imports
    status = main()
    gc.freeze()  # spares the collections at exit
    sys.exit(status)


if __name__ == "__main__":
    run()
