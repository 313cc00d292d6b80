"""The classes that modules find in ``qt``, ``ctk`` and ``slicer``."""

import enum
from collections.abc import Callable, Sequence
from functools import cache
from types import SimpleNamespace
from typing import Any

import shiboken6
from PySide6.QtCore import QObject

from Testing.slicerhost import facts
from Testing.slicerhost.pythonqt.arguments import Proxy, convert, match, pyside_class
from Testing.slicerhost.pythonqt.signals import BoundSignal, Connections

DIFFERENCES: dict[str, Callable[..., Any]] = {}
"""Replacements, keyed ``Class.member``, where PySide6 answers differently. A method's takes the object first."""


def wrap(value: Any) -> Any:
    """What PythonQt would hand to Python for a value from PySide."""
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, list | tuple):
        return tuple(map(wrap, value))
    if not isinstance(value, shiboken6.Shiboken.Object):
        return value
    if "_proxy" in value.__dict__:
        return value._proxy
    name = next((base.__name__ for base in type(value).__mro__ if base.__name__ in facts.classes()), None)
    if name is None:
        raise NotImplementedError(f"{type(value).__name__} is not in facts.json. Make it again: see slicerhost.facts.")
    proxy = object.__new__(desktop_class(name))
    proxy._adopt(value)
    return proxy


def _callable(owner: str, member: str, overloads: Sequence[str], target: Any) -> Callable[..., Any]:
    def call(*arguments: Any, **keywords: Any) -> Any:
        converted = match(f"{owner}.{member}", overloads, arguments, keywords)
        for ancestor in facts.lineage(owner):
            if different := DIFFERENCES.get(f"{ancestor}.{member}"):
                return wrap(different(*converted) if isinstance(target, type) else different(target, *converted))
        if not hasattr(target, member):
            raise NotImplementedError(f"Desktop Slicer has {owner}.{member}, but the host does not.")
        return wrap(getattr(target, member)(*converted))

    call.overloads = overloads  # type: ignore[attr-defined]
    return call


def _enum_member(owner: str, member: str) -> Any:
    if member in facts.enum_values(owner):
        return facts.enum_values(owner)[member]
    if member in facts.members(owner, "enums"):
        return SimpleNamespace(**facts.members(owner, "enums")[member])
    raise AttributeError(f"{owner} has no attribute named '{member}' in desktop Slicer.")


class _ClassMembers(type):
    desktop_class: str

    def __getattr__(cls, member: str) -> Any:
        if statics := facts.overloads(cls.desktop_class, member, ("statics",)):
            return _callable(cls.desktop_class, member, statics, pyside_class(cls.desktop_class))
        return _enum_member(cls.desktop_class, member)


class Wrapped(Proxy, metaclass=_ClassMembers):
    """Looks names up in PythonQt's order: property, method or signal, enum, dynamic property, child."""

    desktop_class = "QObject"

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        name = self.desktop_class
        converted = match(name, facts.classes()[name].get("constructors", ()), arguments, keywords)
        virtuals = {v for owner in facts.lineage(name) for v in facts.classes()[owner].get("virtuals", ())}
        overridden = virtuals & set(dir(type(self))) if name.startswith("Q") else set()
        forwarders = {virtual: _forwarder(virtual) for virtual in overridden}
        real_class = type(name, (pyside_class(name),), forwarders) if forwarders else pyside_class(name)
        self._adopt(real_class(*converted))

    def _adopt(self, real: Any) -> None:
        self.__dict__.update(real=real, _connections=Connections(self, wrap))
        if isinstance(real, QObject):
            real._proxy = self

    def __getattr__(self, member: str) -> Any:
        name, real = self.desktop_class, self.__dict__["real"]
        if member in facts.members(name, "properties"):
            return wrap(_read(real, "objectName" if member == "name" else member))
        if isinstance(real, QObject) and member in ("connect", "disconnect"):
            return getattr(self._connections, member)
        for method in (member, member.removesuffix("_")):
            if overloads := facts.overloads(name, method):
                return _callable(name, method, overloads, real)
        if signature := facts.first_signal(name, member):
            return BoundSignal(self._connections, signature)
        if member == "className":
            return lambda: name
        if isinstance(real, QObject):
            if member.encode() in real.dynamicPropertyNames():
                return wrap(real.property(member))
            for child in real.children():
                if child.objectName() == member:
                    return wrap(child)
        return _enum_member(name, member)

    def __setattr__(self, member: str, value: Any) -> None:
        name = self.desktop_class
        kind, is_writable = facts.members(name, "properties").get(member, (None, False))
        if is_writable:
            if kind in facts.members(name, "enums") | facts.members(name, "flags"):
                kind = f"{name}::{kind}"
            _write(self.real, "objectName" if member == "name" else member, convert(kind, value))
        elif kind or facts.overloads(name, member) or type(self) is desktop_class(name):
            raise AttributeError(f"{name}.{member} cannot be assigned in desktop Slicer.")
        else:
            self.__dict__[member] = value


def _forwarder(virtual: str) -> Callable[..., Any]:
    def forward(real: Any, *arguments: Any) -> Any:
        proxy = real.__dict__.get("_proxy")
        return getattr(proxy, virtual)(*map(wrap, arguments)) if proxy else False

    return forward


def _read(real: Any, member: str) -> Any:
    for getter in (member, f"is{member[0].upper()}{member[1:]}", f"to{member[0].upper()}{member[1:]}"):
        if hasattr(real, getter):
            value = getattr(real, getter)
            return value() if callable(value) else value
    if real.metaObject().indexOfProperty(member) < 0:
        raise NotImplementedError(f"Desktop Slicer has {type(real).__name__}.{member}, but the host does not.")
    return real.property(member)


def _write(real: Any, member: str, value: Any) -> None:
    if hasattr(real, member) and not callable(getattr(real, member)):
        setattr(real, member, value)
    elif setter := getattr(real, f"set{member[0].upper()}{member[1:]}", None):
        setter(value)
    elif real.metaObject().indexOfProperty(member) >= 0:
        real.setProperty(member, value)
    else:
        raise NotImplementedError(f"Desktop Slicer has {type(real).__name__}.{member}, but the host does not.")


@cache
def desktop_class(name: str) -> Any:
    bases = tuple(map(desktop_class, facts.classes()[name]["bases"])) or (Wrapped,)
    return _ClassMembers(name, bases, {"desktop_class": name})


def look_up(namespace: str, name: str) -> Any:
    """A class of the module ``qt``, ``ctk`` or ``slicer``."""
    if name in facts.classes() and facts.classes()[name].get("namespace", "qt") == namespace:
        return desktop_class(name)
    raise AttributeError(f"Desktop Slicer has no {namespace}.{name}, or facts.json is stale: see slicerhost.facts.")
