"""Connecting by signature, as PythonQt does, except that a wrong signature raises."""

import inspect
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import SIGNAL, QObject

from Testing.slicerhost import facts
from Testing.slicerhost.pythonqt.arguments import Proxy

Slot = Callable[..., object]


def _argument_count(slot: Slot) -> int | None:
    """How many of a signal's arguments PythonQt passes: one per positional parameter, or all of them."""
    if hasattr(slot, "overloads"):
        return max(len(facts.parameters(overload)[0]) for overload in slot.overloads)
    if not (inspect.isfunction(slot) or inspect.ismethod(slot)):
        return None
    code = slot.__code__
    return None if code.co_flags & inspect.CO_VARARGS else code.co_argcount - inspect.ismethod(slot)


class Connections:
    """The Python receivers of one object."""

    def __init__(self, sender: Proxy, wrap: Callable[[Any], Any]) -> None:
        self._sender = sender
        self._wrap = wrap
        self._slots: dict[str, list[Slot]] = {}

    def connect(self, signature: str, slot: Slot) -> bool:
        signature = signature.replace(", ", ",")
        owner = facts.signals(self._sender.desktop_class).get(signature)
        if owner is None or not callable(slot):
            raise ValueError(f"{self._sender.desktop_class} cannot connect {signature} to {slot!r}.")
        if signature not in self._slots:
            self._listen(signature, owner)
        self._slots.setdefault(signature, []).append(slot)
        return True

    def disconnect(self, signature: str, slot: Slot | None = None) -> bool:
        before = self._slots.get(signature, [])
        kept = [other for other in before if slot is not None and other != slot]
        is_removed = len(kept) < len(before)
        before[:] = kept
        return is_removed

    def _listen(self, signature: str, owner: str) -> None:
        real = self._sender.real
        if not owner.startswith("Q"):
            real.receivers_of(signature).append(partial(self._deliver, signature))
        elif not QObject.connect(real, SIGNAL(signature), lambda *arguments: self._deliver(signature, *arguments)):
            raise NotImplementedError(f"Qt 6 dropped {owner}.{signature}. Use an overload that both versions have.")

    def _deliver(self, signature: str, *arguments: object) -> None:
        for slot in list(self._slots[signature]):
            try:
                slot(*map(self._wrap, arguments[: _argument_count(slot)]))
            except Exception:
                sys.excepthook(*sys.exc_info())


class BoundSignal:
    """``obj.clicked``, which stands for the signal's first overload."""

    def __init__(self, connections: Connections, signature: str) -> None:
        self.connect = partial(connections.connect, signature)
        self.disconnect = partial(connections.disconnect, signature)
