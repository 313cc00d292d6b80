"""How hot loops are compiled."""

import sys
from functools import cache

import numba
from numba.core import event

kernel = numba.njit(cache=True, nogil=True, fastmath={"contract", "reassoc", "nsz", "arcp"}, error_model="numpy")
"""Compiles a function once per installation. It releases the GIL, so ``ildcad.threads`` can spread it over cores."""


@cache
def _announce() -> None:
    print("ildcad: preparing fast code for this computer. This happens once, and takes a moment.", file=sys.stderr)


class _FirstRunNotice(event.Listener):
    def on_start(self, started: event.Event) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("ildcad."):
            _announce()

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _FirstRunNotice())
