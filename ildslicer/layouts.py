"""The modules' own arrangements of views."""

from collections.abc import Sequence
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

import slicer

_descriptions: dict[int, str] = {}


def slice_view(name: str, label: str, orientation: str = "Axial", group: int = 0, colour: str = "#9fb4c7") -> Element:
    """Views of one ``group`` can be linked. Slicer's own are in group 0."""
    view = Element("view", {"class": "vtkMRMLSliceNode", "singletontag": name})
    settings = {"orientation": orientation, "viewlabel": label, "viewcolor": colour, "viewgroup": str(group)}
    for setting, value in settings.items():
        # Closing a scene resets a view's label and group, so those are applied whenever the layout is.
        action = "default" if setting == "orientation" else "relayout"
        for when in dict.fromkeys(("default", action)):
            SubElement(view, "property", name=setting, action=when).text = value
    return view


def plot_view(name: str, label: str) -> Element:
    view = Element("view", {"class": "vtkMRMLPlotViewNode", "singletontag": name})
    SubElement(view, "property", name="viewlabel", action="default").text = label
    return view


def _split(direction: str, parts: Sequence[Element], shares: Sequence[int] | None) -> Element:
    layout = Element("layout", type=direction, split="true" if shares else "false")
    for index, part in enumerate(parts):
        SubElement(layout, "item", {"splitSize": str(shares[index])} if shares else {}).append(part)
    return layout


def row(*parts: Element, shares: Sequence[int] | None = None) -> Element:
    return _split("horizontal", parts, shares)


def column(*parts: Element, shares: Sequence[int] | None = None) -> Element:
    return _split("vertical", parts, shares)


def define(number: int, layout: Element) -> int:
    """Call from a module's constructor or the top of a file that it imports. ``number`` is stored in scenes."""
    _descriptions[number] = tostring(layout, encoding="unicode")
    return number


def register_all() -> None:
    if manager := slicer.app.layoutManager():
        node = manager.layoutLogic().GetLayoutNode()
        for number, description in _descriptions.items():
            if not node.IsLayoutDescription(number):
                node.AddLayoutDescription(number, description)


def show(number: int) -> bool:
    """Switch to a layout. False if Slicer runs without views."""
    manager = slicer.app.layoutManager()
    if manager and manager.layout != number:
        register_all()
        manager.setLayout(number)
        slicer.app.processEvents()  # The views must have their size before an image is fitted to them.
    return bool(manager)


def slice_logic(name: str) -> Any:
    """The ``vtkMRMLSliceLogic`` of a view, or None if that view has never been shown."""
    manager = slicer.app.layoutManager()
    widget = manager.sliceWidget(name) if manager else None
    return widget.sliceLogic() if widget else None
