"""A module's state, kept in its parameter node so that it is saved with the scene."""

import json
from collections.abc import Callable, Sequence
from typing import Any, Generic, Self, TypeVar

import slicer

FORMAT_VERSION = 1
RESULT_ATTRIBUTE = "SlicerILD.result"

Value = TypeVar("Value")


class State:
    """Declare fields on a subclass; each is stored under its own name::

    class Settings(State):
        radiograph = NodeField()
        threshold = Field(0.15)

    Several classes may share one module's node, as long as their names differ.
    """

    def __init__(self, logic: Any) -> None:
        self._logic = logic

    @property
    def node(self) -> Any:
        return self._logic.getParameterNode()

    @property
    def is_from_newer_version(self) -> bool:
        return int(self.node.GetParameter("format") or FORMAT_VERSION) > FORMAT_VERSION

    def stamp(self) -> None:
        if not self.node.GetParameter("format"):
            self.node.SetParameter("format", str(FORMAT_VERSION))


class CaseState(State):
    """What belongs to one set of inputs. Each set has a node of its own, so going back to it brings its results back.

    ``inputs`` gives the nodes in question, and is asked anew at each access.
    """

    def __init__(self, inputs: Callable[[], Sequence[Any]]) -> None:
        self._inputs = inputs

    @property
    def node(self) -> Any:
        """Until a field is assigned, this is a blank node outside the scene."""
        return self._find() or slicer.vtkMRMLScriptedModuleNode()

    def fixed(self) -> Self:
        """The present case, whatever the user selects later."""
        inputs = tuple(self._inputs())
        return type(self)(lambda: inputs)

    def referenced(self, field: str) -> list[Any]:
        """The nodes that a field holds in every case of the scene."""
        return list(filter(None, (node.GetNodeReference(field) for node in self._all())))

    def stamp(self) -> None:
        if all(self._inputs()) and not self._find():
            node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScriptedModuleNode", type(self).__name__)
            node.SetAttribute("SlicerILD.case", type(self).__name__)
            for number, each in enumerate(self._inputs()):
                node.SetNodeReferenceID(f"input{number}", each.GetID())
        super().stamp()

    def _all(self) -> list[Any]:
        nodes = slicer.util.getNodesByClass("vtkMRMLScriptedModuleNode")
        return [node for node in nodes if node.GetAttribute("SlicerILD.case") == type(self).__name__]

    def _find(self) -> Any:
        inputs = list(self._inputs())
        for node in self._all() if all(inputs) else ():
            if [node.GetNodeReference(f"input{number}") for number in range(len(inputs))] == inputs:
                return node
        return None


class Field(Generic[Value]):
    """A value that JSON can hold. Reading gives a copy, so assign a list or dict to change it."""

    def __init__(self, default: Value) -> None:
        self._default = json.dumps(default)

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, state: State, owner: type | None = None) -> Value:
        return json.loads(state.node.GetParameter(self._name) or self._default)

    def __set__(self, state: State, value: Value) -> None:
        state.stamp()
        state.node.SetParameter(self._name, json.dumps(value))


class NodeField:
    """A node, or None once that node is deleted."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, state: State, owner: type | None = None) -> Any:
        return state.node.GetNodeReference(self._name)

    def __set__(self, state: State, node: Any) -> None:
        state.stamp()
        state.node.SetNodeReferenceID(self._name, node.GetID() if node else None)


def mark_as_results(*nodes: Any) -> None:
    """Keep nodes out of the modules' input selectors."""
    for node in filter(None, nodes):
        node.SetAttribute(RESULT_ATTRIBUTE, "true")


def result_nodes() -> list[Any]:
    nodes = slicer.util.getNodesByClass("vtkMRMLStorableNode")
    return [node for node in nodes if node.GetAttribute(RESULT_ATTRIBUTE)]


def remove_nodes(*nodes: Any) -> None:
    """Delete nodes with their display and storage nodes. None is passed over."""
    for node in filter(None, nodes):
        owned = [node.GetStorageNode()] if node.IsA("vtkMRMLStorableNode") else []
        if node.IsA("vtkMRMLDisplayableNode"):
            owned += [node.GetNthDisplayNode(index) for index in range(node.GetNumberOfDisplayNodes())][::-1]
        for part in (node, *owned):
            if part and slicer.mrmlScene.IsNodePresent(part):
                slicer.mrmlScene.RemoveNode(part)
