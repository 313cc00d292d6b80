"""Loading Qt Designer files, with their properties and connections held to the facts."""

from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from PySide6 import QtUiTools
from PySide6.QtCore import QBuffer, QByteArray, QFile, QObject
from PySide6.QtWidgets import QWidget

from Testing.slicerhost import facts
from Testing.slicerhost.pythonqt.proxy import wrap
from Testing.slicerhost.pythonqt.standin import StandIn

# Designer writes these for layouts, and the loader reads them itself.
MARGINS = ("leftMargin", "topMargin", "rightMargin", "bottomMargin")


def problems(form: ElementTree.Element) -> list[str]:
    """What desktop Slicer would pass over in a form with no more than a warning."""
    found = []
    declared = {custom.findtext("class") for custom in form.iter("customwidget")}
    class_of = {}
    for element in (*form.iter("widget"), *form.iter("layout")):
        name, kind = element.attrib["name"], element.attrib["class"]
        if name in class_of:
            found.append(f"two objects are named {name}")
        if kind not in facts.classes() or not (kind.startswith("Q") or kind in declared):
            found.append(f"{kind} is unknown, or is not declared as a custom widget")
            continue
        class_of[name] = kind
        for setting in (setting.attrib["name"] for setting in element.findall("property")):
            if setting not in MARGINS and not facts.members(kind, "properties").get(setting, (0, False))[1]:
                found.append(f"{name}: {kind} has no writable property {setting}")
    for sender, signal, receiver, slot in _connections(form):
        method, arguments = slot[: slot.index("(")], slot[slot.index("(") :]
        if signal not in facts.signals(class_of[sender]):
            found.append(f"{sender} has no signal {signal}")
        if not any(overload.startswith(arguments) for overload in facts.overloads(class_of[receiver], method)):
            found.append(f"{receiver} has no slot {slot}")
    return found


def _connections(form: ElementTree.Element) -> list[list[str]]:
    parts = ("sender", "signal", "receiver", "slot")
    return [[connection.findtext(part, "") for part in parts] for connection in form.iter("connection")]


def _value(setting: ElementTree.Element) -> Any:
    tag, text = setting[0].tag, setting[0].text or ""
    if tag == "stringlist":
        return [item.text for item in setting[0]]
    if tag in ("enum", "set"):
        return sum(facts.enum_values(key.split("::")[0])[key.split("::")[-1]] for key in text.split("|"))
    return text == "true" if tag == "bool" else {"string": str, "number": int, "double": float}[tag](text)


class QUiLoader(StandIn, QtUiTools.QUiLoader):
    """Qt builds the widgets and layouts. What only a stand-in understands is applied afterwards, through its proxy."""

    def createWidget(self, kind: str, parent: QWidget | None = None, name: str = "") -> QWidget:
        if kind.startswith("Q"):
            return super().createWidget(kind, parent, name)
        widget = StandIn.registry[kind](parent)
        widget.setObjectName(name)
        return widget

    def load(self, file: QFile, parent: QWidget | None = None) -> QWidget:
        form = ElementTree.parse(file.fileName()).getroot()
        if found := problems(form):
            raise ValueError(f"{Path(file.fileName()).name}: {'; '.join(found)}")
        connections = _connections(form)
        settings = []
        for element in form.iter("widget"):
            kind = element.attrib["class"]
            for setting in element.findall("property"):
                if not kind.startswith("Q") and setting.get("name") not in facts.members("QWidget", "properties"):
                    settings.append((element.attrib["name"], setting.attrib["name"], _value(setting)))
                    element.remove(setting)
        for element in form.findall("connections"):
            form.remove(element)
        buffer = QBuffer()
        buffer.setData(QByteArray(ElementTree.tostring(form)))
        root = super().load(buffer, parent)
        named = {child.objectName(): child for child in (root, *root.findChildren(QObject))}
        for name, member, value in settings:
            setattr(wrap(named[name]), member, value)
        for sender, signal, receiver, slot in connections:
            wrap(named[sender]).connect(signal, getattr(wrap(named[receiver]), slot[: slot.index("(")]))
        return root
