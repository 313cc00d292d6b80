"""The planes that the reader draws in, and the scene's nodes that show a case.

The case folder is the only store, so none of these nodes is saved with the scene.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import SimpleITK as sitk
import slicer
import vtk
from vtk.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray

from ildcad.io.grid import CORONAL, Grid
from ildcad.reference.polygons import Rings
from ildslicer import views, volumes
from ildslicer.state import mark_as_results

RADIOGRAPH_Y_MM = 5000.0  # far from any scan, so that a point tells which view it was placed in


def standing(pixels: np.ndarray, pixel_mm: np.ndarray) -> sitk.Image:
    """An upright radiograph's array as a coronal slice."""
    grid = Grid((0.0, RADIOGRAPH_Y_MM, 0.0), (*pixel_mm.tolist(), 1.0), (*pixels.shape[::-1], 1), CORONAL)
    return grid.image(pixels[None])


def on_radiograph(positions: Any) -> np.ndarray:
    """(across, down) positions as LPS points of the scene."""
    return np.insert(np.reshape(positions, (-1, 2)) * (1.0, -1.0), 1, RADIOGRAPH_Y_MM, axis=1)


def is_in_scene(node: Any) -> bool:
    return bool(node) and bool(slicer.mrmlScene.IsNodePresent(node))


def transient(node: Any, view: str | None = None) -> Any:
    """Keep a node out of saved scenes and input selectors, and in one view."""
    if view:
        views.restrict_to(node, [view])
    for part in filter(None, (node, node.GetDisplayNode(), node.GetStorageNode())):
        part.SetSaveWithScene(False)
    mark_as_results(node)
    return node


def start_placing(markups: Any) -> None:
    slicer.modules.markups.logic().SetActiveList(markups)
    interaction = slicer.app.applicationLogic().GetInteractionNode()
    interaction.SetPlaceModePersistence(0)
    interaction.SetCurrentInteractionMode(interaction.Place)


def is_being_placed(markups: Any) -> bool:
    logic = slicer.app.applicationLogic()
    interaction = logic.GetInteractionNode()
    is_active = logic.GetSelectionNode().GetActivePlaceNodeID() == markups.GetID()
    return is_active and interaction.GetCurrentInteractionMode() == interaction.Place


def stop_placing(markups: Any) -> None:
    if is_being_placed(markups):
        slicer.app.applicationLogic().GetInteractionNode().SwitchToViewTransformMode()


def control_points(markups: Any, with_preview: bool = False) -> dict[str, np.ndarray]:
    """LPS positions by the points' IDs, in order."""
    wanted = (markups.PositionDefined, markups.PositionPreview if with_preview else None)
    return {
        markups.GetNthControlPointID(index): volumes.flipped(list(markups.GetNthControlPointPositionVector(index)))
        for index in range(markups.GetNumberOfControlPoints())
        if markups.GetNthControlPointPositionStatus(index) in wanted
    }


def set_control_points(markups: Any, points: np.ndarray) -> None:
    with slicer.util.NodeModify(markups):
        markups.RemoveAllControlPoints()
        for point in volumes.flipped(points).tolist():
            markups.AddControlPoint(point)


def new_markups(node_class: str, name: str, view: str, glyph_scale: float) -> Any:
    node = transient(slicer.mrmlScene.AddNewNodeByClass(node_class, name), view)
    node.SetHideFromEditors(True)
    display = node.GetDisplayNode()
    display.SetPropertiesLabelVisibility(False)
    display.SetGlyphScale(glyph_scale)
    return node


def new_lines(name: str, view: str, colour: Sequence[float], width: int) -> Any:
    """A model that draws any number of outlines in one go."""
    node = transient(slicer.mrmlScene.AddNewNodeByClass("vtkMRMLModelNode", name), view)
    node.SetHideFromEditors(True)
    display = node.GetDisplayNode()
    display.SetColor(*colour)
    display.SetVisibility2D(True)
    display.SetSliceDisplayModeToProjection()
    display.SetSliceIntersectionThickness(width)
    return node


def set_lines(node: Any, rings: Rings) -> None:
    """``rings`` are (across, down) positions on the radiograph."""
    points, lines = vtk.vtkPoints(), vtk.vtkCellArray()
    points.SetData(numpy_to_vtk(volumes.flipped(on_radiograph(rings.points)), deep=True))
    closed = np.insert(np.arange(len(rings.points)), rings.offsets[1:], rings.offsets[:-1])
    offsets = rings.offsets + np.arange(len(rings.offsets))
    lines.SetData(*(numpy_to_vtkIdTypeArray(ids.astype(np.int64), deep=True) for ids in (offsets, closed)))
    mesh = vtk.vtkPolyData()
    mesh.SetPoints(points)
    mesh.SetLines(lines)
    node.SetAndObservePolyData(mesh)
