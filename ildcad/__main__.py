"""The ``ildcad`` process: ``cli.main`` with the settings that suit a short life."""

import gc
import os
import sys

from ildcad.cli.main import main


def run() -> None:
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # idle BLAS threads would spin on the cores that ours need
    gc.set_threshold(30_000)  # at the usual 700, collecting takes a fifth of the time of the imports
    status = main()
    gc.freeze()  # spares the collections at exit
    sys.exit(status)


if __name__ == "__main__":
    run()
