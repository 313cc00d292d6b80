"""What the slice and plot views show."""

from collections.abc import Sequence
from typing import Any

import slicer

from ildslicer.layouts import slice_logic


def show_layers(view: str, background: Any, foreground: Any = None, opacity: float = 0.5) -> bool:
    """Put volumes in a view. True if the background is a new one, which the caller may want to ``fit``."""
    if not (logic := slice_logic(view)):
        return False
    layers = logic.GetSliceCompositeNode()
    background_id, foreground_id = (node.GetID() if node else None for node in (background, foreground))
    is_new = layers.GetBackgroundVolumeID() != background_id
    with slicer.util.NodeModify(layers):
        if is_new:
            layers.SetBackgroundVolumeID(background_id)
        if layers.GetForegroundVolumeID() != foreground_id:
            layers.SetForegroundVolumeID(foreground_id)
        if layers.GetLabelVolumeID():
            layers.SetLabelVolumeID(None)
        layers.SetForegroundOpacity(opacity)
    return is_new


def reserve(views: Sequence[str], is_reserved: bool) -> None:
    """Keep newly loaded volumes out of the views, or let them in again when the user leaves the module."""
    for logic in filter(None, map(slice_logic, views)):
        logic.GetSliceCompositeNode().SetDoPropagateVolumeSelection(not is_reserved)


def fit(view: str) -> None:
    if logic := slice_logic(view):
        logic.FitSliceToBackground()


def frame(view: str, centre_ras: Sequence[float], width_mm: float, height_mm: float) -> None:
    """Centre a view on a point, and zoom so that a rectangle fills it."""
    if logic := slice_logic(view):
        node = logic.GetSliceNode()
        columns, rows, _depth = node.GetDimensions()
        mm_per_pixel = max(width_mm / columns, height_mm / rows)
        node.SetXYZOrigin(0, 0, 0)
        node.JumpSliceByCentering(*centre_ras)
        node.SetFieldOfView(columns * mm_per_pixel, rows * mm_per_pixel, node.GetFieldOfView()[2])


def link(views: Sequence[str]) -> None:
    """Scroll, pan and zoom views of one group together."""
    for logic in filter(None, map(slice_logic, views)):
        logic.GetSliceCompositeNode().SetLinkedControl(True)
        logic.GetSliceCompositeNode().SetHotLinkedControl(True)


def restrict_to(node: Any, views: Sequence[str]) -> None:
    """Show a segmentation, model or markup in these views alone."""
    node.CreateDefaultDisplayNodes()
    display = node.GetDisplayNode()
    wanted = [f"vtkMRMLSliceNode{view}" for view in views]
    if list(display.GetViewNodeIDs()) != wanted:
        display.SetViewNodeIDs(wanted)


def show_chart(view: str, chart: Any) -> None:
    node = slicer.mrmlScene.GetSingletonNode(view, "vtkMRMLPlotViewNode")
    if node and node.GetPlotChartNode() is not chart:
        node.SetPlotChartNodeID(chart.GetID() if chart else None)


def set_window(volume: Any, width: float, level: float) -> None:
    volume.CreateDefaultDisplayNodes()
    volume.GetDisplayNode().AutoWindowLevelOff()
    volume.GetDisplayNode().SetWindowLevel(width, level)


def set_lung_window(volume: Any) -> None:
    set_window(volume, 1500, -600)
