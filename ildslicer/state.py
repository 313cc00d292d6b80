"""A module's state, kept in its parameter node so that it is saved with the scene."""

import json
from typing import Any, Generic, TypeVar

import slicer

FORMAT_VERSION = 1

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


def remove_nodes(*nodes: Any) -> None:
    """Delete nodes with their display and storage nodes. None is passed over."""
    for node in filter(None, nodes):
        owned = [node.GetStorageNode()] if node.IsA("vtkMRMLStorableNode") else []
        if node.IsA("vtkMRMLDisplayableNode"):
            owned += [node.GetNthDisplayNode(index) for index in range(node.GetNumberOfDisplayNodes())][::-1]
        for part in (node, *owned):
            if part and slicer.mrmlScene.IsNodePresent(part):
                slicer.mrmlScene.RemoveNode(part)
