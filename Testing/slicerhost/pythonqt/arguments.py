"""Matching a call to an overload, and turning its arguments into what PySide takes."""

from collections.abc import Sequence
from typing import Any

from PySide6 import QtCore, QtGui, QtWidgets

from Testing.slicerhost import facts
from Testing.slicerhost.pythonqt.standin import StandIn

INTEGERS = ("int", "uint", "unsigned short", "qint64", "qlonglong", "qulonglong", "QRgb")
PLAIN: dict[str, type | tuple[type, ...]] = {
    "bool": bool,
    **dict.fromkeys(INTEGERS, int),
    **dict.fromkeys(("double", "qreal", "float"), (int, float)),
    **dict.fromkeys(("QString", "char*"), str),
    **dict.fromkeys(("QVariant", "PyObject*", "qSlicerIO::IOProperties", "qSlicerIO::IOFileType"), object),
}


class Proxy:
    """What a module holds in place of a PySide object."""

    desktop_class: str
    real: Any


def pyside_class(name: str) -> Any:
    for found in (StandIn.registry.get(name), *(getattr(m, name, None) for m in (QtCore, QtGui, QtWidgets))):
        if found:
            return found
    raise NotImplementedError(f"Desktop Slicer has {name}, but the host needs a stand-in for it in slicerhost/widgets.")


def _enum(kind: str, value: int) -> Any:
    """PySide's enum for Qt 5's number. Some numbers changed in Qt 6, so a single key is found by its name."""
    owner, name = kind.split("::")
    name = facts.members(owner, "flags").get(name, name).split("::")[-1]
    enum = getattr(pyside_class(owner), name, None)
    if enum is None:
        return value
    keys = [key for key, number in facts.members(owner, "enums").get(name, {}).items() if number == value]
    return next((enum[key] for key in keys if key in enum.__members__), None) or enum(value)


def convert(kind: str, value: Any) -> Any:
    """``value`` as the C++ type ``kind``. Raises TypeError where PythonQt would refuse it or silently coerce it."""
    if kind in PLAIN:
        if isinstance(value, PLAIN[kind]):
            return value.real if isinstance(value, Proxy) else value
    elif kind == "QStringList" or kind.startswith("QList<"):
        if isinstance(value, list | tuple):
            return [convert(kind[len("QList<") : -1] if "<" in kind else "QString", item) for item in value]
    elif kind == "QByteArray" and isinstance(value, bytes | str):
        return value.encode() if isinstance(value, str) else value
    elif "::" in kind:
        if isinstance(value, int):
            return _enum(kind, value)
    elif value is None and kind.endswith("*"):
        return None
    elif isinstance(value, Proxy):
        if kind.rstrip("*") in facts.lineage(value.desktop_class) or (kind, value.desktop_class) == (
            "QBrush",
            "QColor",
        ):
            return value.real
    elif kind.startswith("vtk") and hasattr(value, "IsA") and value.IsA(kind.rstrip("*")):
        return value
    raise TypeError(f"{value!r} is not a {kind}")


def match(name: str, overloads: Sequence[str], arguments: Sequence[Any], keywords: dict[str, Any]) -> list[Any]:
    """The arguments for the first overload that takes them."""
    if keywords:
        raise ValueError(f"{name} takes no keyword arguments in PythonQt.")
    for overload in overloads:
        kinds, required = facts.parameters(overload)
        if required <= len(arguments) <= len(kinds):
            try:
                return [convert(kind, value) for kind, value in zip(kinds, arguments, strict=False)]
            except TypeError:
                continue
    raise ValueError(f"{name}{tuple(arguments)} matches none of {', '.join(overloads) or 'no overloads'}.")
