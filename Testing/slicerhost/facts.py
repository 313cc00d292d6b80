"""What Python sees in desktop Slicer 5.12: the names and signatures in ``facts.json``.

That file is an extract of a full listing, which was read from the sources of Slicer, CTK and PythonQt.
``python -m Testing.slicerhost.facts FOLDER`` makes it again, with every class that the checkout names.
"""

import json
import re
import sys
from functools import cache
from pathlib import Path
from typing import Any

from Testing.slicerhost import CHECKOUT, module_folders

EXTRACT = Path(__file__).with_name("facts.json")
KEPT = (
    "bases",
    "namespace",
    "constructors",
    "properties",
    "methods",
    "statics",
    "signals",
    "enums",
    "flags",
    "virtuals",
)
PYTHON_MODULES = ("slicer.util", "slicer.ScriptedLoadableModule", "slicer.i18n", "slicer.packaging", "SampleData")
# Classes that calls hand back, so that no source names them.
RETURNED = ("QHeaderView", "QItemSelectionModel", "QModelIndex", "QScrollBar", "QStatusBar", "QTextDocument", "QSize")

Entry = dict[str, Any]


@cache
def _facts() -> dict[str, Entry]:
    return json.loads(EXTRACT.read_text("utf-8"))


def classes() -> dict[str, Entry]:
    return _facts()["classes"]


def python_names(module: str) -> dict[str, Entry]:
    return _facts()["python"][module]


@cache
def lineage(name: str) -> tuple[str, ...]:
    """A class and its ancestors, nearest first."""
    return (name, *(ancestor for base in classes()[name]["bases"] for ancestor in lineage(base)))


@cache
def members(name: str, kind: str) -> dict[str, Any]:
    """A class's own and inherited ``properties``, ``enums`` or ``flags``."""
    return {key: value for owner in lineage(name)[::-1] for key, value in classes()[owner].get(kind, {}).items()}


@cache
def overloads(name: str, member: str, kinds: tuple[str, ...] = ("methods", "statics")) -> tuple[str, ...]:
    return tuple(s for owner in lineage(name) for kind in kinds for s in classes()[owner].get(kind, {}).get(member, ()))


@cache
def signals(name: str) -> dict[str, str]:
    """Each signature, with the class that declares it."""
    return {signature: owner for owner in lineage(name) for signature in classes()[owner].get("signals", ())}


def first_signal(name: str, member: str) -> str | None:
    """The overload that ``obj.member.connect`` takes."""
    return next((signature for signature in signals(name) if signature.startswith(f"{member}(")), None)


@cache
def enum_values(name: str) -> dict[str, int]:
    return {key: value for keys in members(name, "enums").values() for key, value in keys.items()}


@cache
def parameters(overload: str) -> tuple[list[str], int]:
    """The parameter types of an overload such as ``(QString,int=)->bool``, and how many are required."""
    declared = re.findall(r"(?:<[^()]*?>|[^,])+", overload[1 : overload.index(")")])
    types = [text.removeprefix("const ").rstrip("=&") for text in declared]
    return types, sum(not text.endswith("=") for text in declared)


def extract(folder: Path, wanted: set[str]) -> dict[str, Entry]:
    """The ``wanted`` classes and their ancestors, from the full listing in ``folder``."""
    qt, widgets, python = (json.loads((folder / f"{n}.json").read_text("utf-8")) for n in ("qt", "widgets", "python"))
    listed = qt["classes"] | widgets["classes"]
    names = wanted & listed.keys()
    while bases := {base for name in names for base in listed[name]["bases"]} - names:
        names |= bases
    modules = {name: python["modules"][name] for name in PYTHON_MODULES}
    return {
        "classes": {name: {key: listed[name][key] for key in KEPT if key in listed[name]} for name in sorted(names)},
        "python": {
            name: {key: value for key, value in module["names"].items() if key not in module.get("wheelOnly", ())}
            for name, module in modules.items()
        },
    }


def _named_in_checkout() -> set[str]:
    folders = [*module_folders(), CHECKOUT / "ildslicer", CHECKOUT / "Testing/modules", EXTRACT.parent]
    files = [file for folder in folders for pattern in ("*.py", "*.ui") for file in folder.rglob(pattern)]
    return {word for file in files for word in re.findall(r"\b(?:Q|ctk|qMRML|qSlicer)\w+", file.read_text("utf-8"))}


def _one_entry_a_line(entries: Entry) -> str:
    return ",\n".join(f'"{name}":{json.dumps(entry, separators=(",", ":"))}' for name, entry in entries.items())


if __name__ == "__main__":
    parts = extract(Path(sys.argv[1]), _named_in_checkout() | set(RETURNED))
    text = ",\n".join(f'"{part}":{{\n{_one_entry_a_line(entries)}\n}}' for part, entries in parts.items())
    EXTRACT.write_text(f"{{{text}}}\n", "utf-8")
