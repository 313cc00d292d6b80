"""Works out, from source alone, which desktop class an expression has."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

from Testing.slicerhost import facts

MODULES = ("qt", "ctk", "slicer", "vtk", *facts.PYTHON_MODULES)
OBJECTS = {
    "slicer.app": "qSlicerApplication",
    "slicer.dicomDatabase": "ctkDICOMDatabase",
    "slicer.mrmlScene": "vtkMRMLScene",
    "slicer.util.mainWindow()": "qSlicerMainWindow",
}


@dataclass(frozen=True)
class Type:
    kind: str
    """``module``, ``class``, ``object``, ``vtk`` (a class or an object) or ``form``."""
    name: str
    widgets: dict[str, str] = field(default_factory=dict)


def _instance(cpp_type: str) -> Type | None:
    name = cpp_type.removeprefix("const ").rstrip("*&")
    if name.startswith("vtk"):
        return Type("vtk", name) if name not in ("vtkMRMLNode", "vtkMRMLAbstractLogic") else None  # always a subclass
    is_base = name in ("QObject", "QWidget", "QLayout") or name.startswith("qSlicerAbstract")
    return Type("object", name) if name in facts.classes() and name != "Qt" and not is_base else None


class Inference:
    """A variable or ``self`` attribute has a type if all its assignments agree on one."""

    def __init__(self, tree: ast.Module, forms: Sequence[Path]) -> None:
        self._forms = forms
        self._parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
        imports = [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
        self._imported = {(alias.asname or alias.name).partition(".")[0] for node in imports for alias in node.names}
        self._open: set[ast.expr] = set()

    def is_foreign(self, node: ast.expr) -> bool:
        """Whether it is an imported name, or an attribute of one, that is none of Slicer's."""
        while isinstance(node, ast.Attribute):
            node = node.value
        return isinstance(node, ast.Name) and node.id in self._imported and node.id not in MODULES

    def type_of(self, node: ast.expr) -> Type | None:
        text = ast.unparse(node)
        if text in MODULES:
            return Type("module", text)
        if text in OBJECTS:
            return _instance(OBJECTS[text])
        if text == "self.ui":
            return self._form(node)
        if isinstance(node, ast.Name):
            return self._assigned(node, ast.FunctionDef)
        if isinstance(node, ast.Attribute):
            is_own = ast.unparse(node.value) == "self"
            return self._assigned(node, ast.ClassDef) if is_own else self._member(self.type_of(node.value), node.attr)
        return self._returned(node.func) if isinstance(node, ast.Call) else None

    def _enclosing(self, node: ast.AST, kind: type) -> ast.AST | None:
        while not isinstance(node, kind):
            if node not in self._parents:
                return None
            node = self._parents[node]
        return node

    def _form(self, node: ast.expr) -> Type | None:
        scope = self._enclosing(node, ast.ClassDef)
        names = {part.value for part in ast.walk(scope) if isinstance(part, ast.Constant)} if scope else set()
        for form in (form for form in self._forms if form.name in names):
            parts = [part for part in ElementTree.parse(form).iter() if part.tag in ("widget", "layout")]
            return Type("form", form.name, {part.attrib["name"]: part.attrib["class"] for part in parts})
        return None

    def _assigned(self, node: ast.expr, scope_kind: type) -> Type | None:
        scope, text = self._enclosing(node, scope_kind), ast.unparse(node)
        if scope is None or node in self._open:
            return None
        self._open.add(node)
        types: list[Type | None] = []
        for part in ast.walk(scope):
            if isinstance(part, ast.arg) and part.arg == text:
                types.append(None)
            elif isinstance(getattr(part, "ctx", None), ast.Store) and ast.unparse(part) == text:
                statement = self._parents[part]
                value = statement.value if isinstance(statement, ast.Assign | ast.AnnAssign | ast.NamedExpr) else None
                if not (isinstance(value, ast.Constant) and value.value is None):
                    types.append(self.type_of(value) if value else None)
        self._open.remove(node)
        return types[0] if types and all(each == types[0] for each in types) else None

    def _member(self, owner: Type | None, name: str) -> Type | None:
        if owner and owner.kind == "form" and owner.widgets.get(name) in facts.classes():
            return Type("object", owner.widgets[name])
        if owner and owner.kind == "module" and name in facts.classes():
            return Type("class", name)
        if owner and owner.kind == "module" and owner.name in ("slicer", "vtk") and name.startswith("vtk"):
            return Type("vtk", name)
        if owner and owner.kind == "object" and name in facts.members(owner.name, "properties"):
            return _instance(facts.members(owner.name, "properties")[name][0])
        return None

    def _returned(self, function: ast.expr) -> Type | None:
        if (called := self.type_of(function)) and called.kind in ("class", "vtk"):
            return Type("object", called.name) if called.kind == "class" else called
        if isinstance(function, ast.Attribute) and (owner := self.type_of(function.value)):
            overloads = facts.overloads(owner.name, function.attr) if owner.kind in ("class", "object") else ()
            returned = {overload.partition("->")[2] for overload in overloads}
            return _instance(returned.pop()) if len(returned) == 1 else None
        return None
