"""Closed curves that mirror a list of outlines, and report what the reader does to them."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
import qt
import slicer
from slicer.i18n import tr as _
from slicer.util import VTKObservationMixin

from ILDAnnotateLib import drawing
from ildcad.errors import InputError
from ildcad.reference.polygons import Vertices, checked_outline
from ildslicer.module import ModuleWidget
from ildslicer.state import remove_nodes

Item = TypeVar("Item")
FAULTY, DRAWING = (1.0, 0.15, 0.15), (1.0, 1.0, 1.0)
OFF_PLANE_MM = 100


@dataclass(frozen=True)
class Sheet(Generic[Item]):
    """What is drawn on one plane in one step."""

    key: Hashable
    y_mm: float
    points: Callable[[Item], np.ndarray]
    """An item's LPS points."""
    colour: Callable[[Item], Sequence[float]]
    vertices: Callable[[np.ndarray], np.ndarray]
    """LPS points in the plane's own two coordinates."""
    store: Callable[[Item | None, Vertices | None], Item | None]
    """Replace an item by one with these vertices, and return that. No item adds one; no vertices delete it."""


@dataclass(eq=False)
class Curve(Generic[Item]):
    node: Any
    sheet: Sheet[Item]
    item: Item | None
    points: np.ndarray
    """As they were last written or read."""
    is_faulty: bool = False


class Shapes(Generic[Item]):
    """A curve that cannot be an outline turns red and stays on its sheet, so that the reader can mend it."""

    def __init__(self, module: ModuleWidget, view: str, on_moving: Callable[[], None] = lambda: None) -> None:
        self._module, self._view, self._on_moving = module, view, on_moving
        self._observers = VTKObservationMixin()
        self._sheet: Sheet[Item] | None = None
        self._selected: Curve[Item] | None = None
        self._is_dragging = False
        self.curves: list[Curve[Item]] = []

    @property
    def selected(self) -> Curve[Item] | None:
        return self._selected if self._selected in self._shown() else None

    @property
    def has_faults(self) -> bool:
        return any(curve.is_faulty for curve in self.curves)

    def live_points(self) -> list[np.ndarray]:
        """Of each curve on show, with the point under the mouse if one is being placed."""
        found = (drawing.control_points(curve.node, with_preview=True) for curve in self._shown())
        return [np.array(list(points.values())) for points in found if len(points) > 1]

    def show(self, sheet: Sheet[Item] | None, items: Sequence[Item] = ()) -> None:
        self._sheet, missing = sheet, list(items)
        for curve in list(self.curves):
            is_here = bool(sheet) and curve in self._shown()
            if is_here and curve.item in missing:
                missing.remove(curve.item)
            elif curve.item is not None and (is_here or not curve.is_faulty):
                self._remove(curve)
            elif not is_here:
                drawing.stop_placing(curve.node)
        if sheet:
            for item in missing:
                self._add(sheet, item, sheet.points(item))
        for curve in self.curves:
            self._style(curve)

    def draw(self) -> None:
        """Let the reader place a new curve on the sheet that is on show."""
        self.collect(stop=True)
        if self._sheet:
            curve = self._add(self._sheet, None, np.empty((0, 3)))
            self._style(curve)
            drawing.start_placing(curve.node)
            self._module.jobs.say("")

    def delete_selected(self) -> None:
        if curve := self.selected:
            self._delete(curve)

    def collect(self, stop: bool = False) -> None:
        """Store every curve that has changed. ``stop`` also ends one that is being placed."""
        for curve in [] if self._is_dragging else list(self.curves):
            if stop:
                drawing.stop_placing(curve.node)
            if not drawing.is_in_scene(curve.node):
                self._delete(curve)
            elif not drawing.is_being_placed(curve.node):
                self._collect(curve)

    def clear(self) -> None:
        for curve in list(self.curves):
            self._remove(curve)
        self._observers.removeObservers()
        self._sheet, self._is_dragging = None, False

    def _shown(self) -> list[Curve[Item]]:
        return [curve for curve in self.curves if self._sheet and curve.sheet.key == self._sheet.key]

    def _collect(self, curve: Curve[Item]) -> None:
        points = np.reshape(list(drawing.control_points(curve.node).values()), (-1, 3))
        points = points[np.abs(points[:, 1] - curve.sheet.y_mm) < OFF_PLANE_MM]
        if len(points) < 3:
            self._delete(curve)
            if len(points):
                self._module.jobs.complain(_("An outline needs at least three points, so that one was removed."))
        elif points.shape != curve.points.shape or not np.allclose(points, curve.points, rtol=0, atol=1e-3):
            curve.points, self._selected = points, curve
            try:
                vertices = checked_outline(curve.sheet.vertices(points))
                curve.item, curve.is_faulty = curve.sheet.store(curve.item, vertices), False
            except InputError as error:
                curve.is_faulty = True
                self._module.jobs.complain(str(error))
            self._module.request_refresh()

    def _add(self, sheet: Sheet[Item], item: Item | None, points: np.ndarray) -> Curve[Item]:
        node = drawing.new_markups("vtkMRMLMarkupsClosedCurveNode", _("Outline"), self._view, 1.1)
        node.SetCurveTypeToLinear()
        drawing.set_control_points(node, points)
        self.curves.append(curve := Curve(node, sheet, item, points))
        self._observers.addObserver(node, node.PointStartInteractionEvent, self._on_grabbed)
        self._observers.addObserver(node, node.PointEndInteractionEvent, self._on_released)
        self._observers.addObserver(node, node.PointModifiedEvent, self._on_modified)
        self._observers.addObserver(node, node.PointRemovedEvent, self._collect_soon)
        interaction = slicer.app.applicationLogic().GetInteractionNode()
        if not self._observers.hasObserver(interaction, interaction.InteractionModeChangedEvent, self._collect_soon):
            self._observers.addObserver(interaction, interaction.InteractionModeChangedEvent, self._collect_soon)
        return curve

    def _style(self, curve: Curve[Item]) -> None:
        colour = FAULTY if curve.is_faulty else DRAWING if curve.item is None else curve.sheet.colour(curve.item)
        if display := curve.node.GetDisplayNode():
            with slicer.util.NodeModify(display):
                display.SetVisibility(curve in self._shown())
                display.SetSelectedColor(*colour)
                display.SetGlyphScale(1.6 if curve is self._selected else 1.1)
                display.SetLineThickness(0.3)

    def _delete(self, curve: Curve[Item]) -> None:
        self._remove(curve)
        if curve.item is not None:
            curve.sheet.store(curve.item, None)
        self._module.request_refresh()

    def _remove(self, curve: Curve[Item]) -> None:
        node = curve.node
        self.curves.remove(curve)
        self._observers.removeObserver(node, node.PointStartInteractionEvent, self._on_grabbed)
        self._observers.removeObserver(node, node.PointEndInteractionEvent, self._on_released)
        self._observers.removeObserver(node, node.PointModifiedEvent, self._on_modified)
        self._observers.removeObserver(node, node.PointRemovedEvent, self._collect_soon)
        self._is_dragging = False
        drawing.stop_placing(node)
        remove_nodes(node)

    def _on_grabbed(self, node: Any, event: object) -> None:
        self._is_dragging = True
        self._selected = next(curve for curve in self.curves if curve.node is node)

    def _on_released(self, *_event: object) -> None:
        self._is_dragging = False
        self._collect_soon()
        self._module.request_refresh()

    def _on_modified(self, *_event: object) -> None:
        self._on_moving()
        self._collect_soon()

    def _collect_soon(self, *_event: object) -> None:
        """From the event loop: storing may remove the very node whose event this is."""
        if not self._is_dragging:
            qt.QTimer.singleShot(0, lambda: self.collect())


def replaced(items: Sequence[Item], old: Item | None, new: Item | None) -> tuple[Item, ...]:
    """``new`` in the place of ``old``. None for ``old`` appends, and for ``new`` deletes."""
    at = items.index(old) if old in items else len(items)
    return (*items[:at], *([] if new is None else [new]), *items[at + 1 :])
