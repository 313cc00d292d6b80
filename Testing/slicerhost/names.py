"""Checks a source file's Qt, ctk and Slicer names against the facts without running it, so every path is covered.

Where an expression's class can be worked out, its members are checked against that class. Everywhere else, a name
spelt as Qt or VTK spells them must exist in some class.
"""

import ast
import re
import unittest
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import SimpleITK as sitk
import slicer
import vtk

from Testing.slicerhost import facts
from Testing.slicerhost.inference import Inference, Type

SIGNATURE = re.compile(r"[a-z]\w*\([\w:*,<> ]*\)")
APPLICATION = ("app", "mrmlScene", "modules", "dicomDatabase", "util", "packaging", "i18n", "ScriptedLoadableModule")


@dataclass(frozen=True)
class Vocabulary:
    callables: set[str]
    others: set[str]
    signals: set[str]


@cache
def _vocabulary(forms: tuple[Path, ...]) -> Vocabulary:
    callables = {"className", *dir(unittest.TestCase), *dir(sitk.Image)}
    others = {element.get("name", "") for form in forms for element in ElementTree.parse(form).iter()}
    signals = {signature for name in facts.classes() for signature in facts.signals(name)}
    for entry in (
        *facts.classes().values(),
        *(e for m in facts.PYTHON_MODULES for e in facts.python_names(m).values()),
    ):
        callables.update(entry.get("methods", ()), entry.get("statics", ()))
        others.update(entry.get("properties", ()), entry.get("attributes", ()), *entry.get("enums", {}).values())
    others.update(signature.partition("(")[0] for signature in signals)
    for module in (slicer, vtk, sitk):
        for value in [value for value in vars(module).values() if isinstance(value, type)]:
            callables.update(name for name in vars(value) if name[0].isupper())
    return Vocabulary(callables, others, signals)


def _in_module(module: str, name: str) -> bool:
    if module in facts.PYTHON_MODULES:
        return name in facts.python_names(module)
    if module == "vtk" or name.startswith("vtk"):
        return hasattr(vtk if module == "vtk" else slicer, name)
    is_listed = name in facts.classes() and facts.classes()[name].get("namespace", "qt") == module
    return is_listed or (module == "slicer" and name in APPLICATION)


def _member_problem(owner: Type, node: ast.Attribute) -> str:
    name, member = owner.name, node.attr
    if owner.kind == "module":
        return "" if _in_module(name, member) else f"there is no {name}.{member}"
    if owner.kind == "form":
        return "" if member in owner.widgets else f"the form has no {member}"
    if owner.kind == "vtk":
        return "" if hasattr(getattr(slicer, name, None) or getattr(vtk, name), member) else f"{name} has no {member}"
    is_property, is_writable = facts.members(name, "properties").get(member, (False, False))
    if isinstance(node.ctx, ast.Store):
        return "" if is_writable else f"{name}.{member} cannot be assigned"
    is_enum = member in facts.enum_values(name) or member in facts.members(name, "enums")
    is_method = facts.overloads(name, member.removesuffix("_")) or member == "className"
    return "" if is_property or is_enum or is_method or facts.first_signal(name, member) else f"{name} has no {member}"


def _call_problem(call: ast.Call, inference: Inference) -> str:
    function = inference.type_of(call.func)
    owner = inference.type_of(call.func.value) if isinstance(call.func, ast.Attribute) else None
    member = getattr(call.func, "attr", "")
    if function and function.kind == "class":
        overloads = facts.classes()[function.name].get("constructors", ())
    elif not owner or owner.kind not in ("class", "object") or member == "className":
        return ""
    elif owner.kind == "object" and member in facts.members(owner.name, "properties"):
        return f"{owner.name}.{member} is a property, and cannot be called"
    elif member in ("connect", "disconnect") and call.args and isinstance(signal := call.args[0], ast.Constant):
        return "" if signal.value in facts.signals(owner.name) else f"{owner.name} has no signal {signal.value!r}"
    else:
        overloads = facts.overloads(owner.name, member.removesuffix("_"))
    if call.keywords:
        return f"{member} takes no keyword arguments"
    counts = [range(required, len(kinds) + 1) for kinds, required in map(facts.parameters, overloads)]
    is_unknown = any(isinstance(argument, ast.Starred) for argument in call.args)
    return "" if is_unknown or any(len(call.args) in n for n in counts) else f"{member} cannot take these arguments"


def _spelling_problem(node: ast.Attribute, is_called: bool, inference: Inference, known: Vocabulary) -> str:
    name = node.attr
    if name.islower() or name.isupper() or not name[0].isalpha() or inference.is_foreign(node.value):
        return ""
    if name.removesuffix("_") in known.callables or (name in known.others and not is_called):
        return ""
    return f"nothing in desktop Slicer has a {'method' if is_called else 'member'} {name}"


def problems(file: Path, forms: tuple[Path, ...]) -> Iterator[str]:
    """``forms`` are the Designer files that the code may load."""
    tree = ast.parse(file.read_text("utf-8"))
    known = _vocabulary(forms)
    nearest_first = sorted(forms, key=lambda form: -len(set(form.parents) & set(file.parents)))
    called = {node.func for node in ast.walk(tree) if isinstance(node, ast.Call)}
    inference = Inference(tree, nearest_first)
    for node in ast.walk(tree):
        problem = ""
        if isinstance(node, ast.Attribute):
            owner = inference.type_of(node.value)
            problem = (
                _member_problem(owner, node) if owner else _spelling_problem(node, node in called, inference, known)
            )
        elif isinstance(node, ast.Call):
            problem = _call_problem(node, inference)
        elif isinstance(node, ast.ImportFrom) and node.module in (*facts.PYTHON_MODULES, "qt", "ctk", "slicer"):
            absent = [alias.name for alias in node.names if not _in_module(node.module or "", alias.name)]
            problem = f"there is no {node.module}.{absent[0]}" if absent else ""
        elif isinstance(node, ast.Constant) and SIGNATURE.fullmatch(str(node.value)):
            problem = "" if node.value in known.signals else f"nothing has a signal {node.value!r}"
        if problem:
            yield f"{file.name}:{getattr(node, 'lineno', 0)}: {problem}"
