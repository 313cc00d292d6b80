"""What the slice and plot views show."""

from collections.abc import Iterable, Sequence
from typing import Any

import slicer

from ildcad.io.hounsfield import LUNG_WINDOW_HU
from ildslicer.layouts import slice_logic


def show_layers(view: str, background: Any, foreground: Any = None, opacity: float = 0.5) -> bool:
    """Put volumes in a view. True if the background is a new one, which the caller may want to ``fit``."""
    if not (logic := slice_logic(view)):
        return False
    layers = logic.GetSliceCompositeNode()
    layers.SetForegroundOpacity(opacity)
    wanted = [node.GetID() if node else None for node in (background, foreground, None)]
    shown = [layers.GetBackgroundVolumeID(), layers.GetForegroundVolumeID(), layers.GetLabelVolumeID()]
    if wanted != shown:
        # Legends follow only a change that is flagged. It is not marked as interactive, or linked views would copy it.
        layers.SetInteractionFlags(layers.ForegroundVolumeFlag)
        with slicer.util.NodeModify(layers):
            layers.SetBackgroundVolumeID(wanted[0])
            layers.SetForegroundVolumeID(wanted[1])
            layers.SetLabelVolumeID(None)
        layers.SetInteractionFlags(0)
    return wanted[0] != shown[0]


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


def show_only(shown: Any, among: Iterable[Any]) -> None:
    """Make one node visible, or none, and hide the others."""
    for node in among:
        for display in filter(None, map(node.GetNthDisplayNode, range(node.GetNumberOfDisplayNodes()))):
            display.SetVisibility(node is shown)


def face(view: str, volume: Any, orientation: str) -> None:
    """Turn a view to an orientation, or to the volume's own plane if that has one slice, and fit it."""
    if logic := slice_logic(view):
        logic.GetSliceNode().SetOrientation(orientation)
        if volume and volume.GetImageData() and 1 in volume.GetImageData().GetDimensions():
            logic.RotateSliceToLowestVolumeAxes()
        logic.FitSliceToBackground()


def show_chart(view: str, chart: Any) -> None:
    node = slicer.mrmlScene.GetSingletonNode(view, "vtkMRMLPlotViewNode")
    if node and node.GetPlotChartNode() is not chart:
        node.SetPlotChartNodeID(chart.GetID() if chart else None)


def set_window(volume: Any, width: float, level: float) -> None:
    volume.CreateDefaultDisplayNodes()
    with slicer.util.NodeModify(display := volume.GetDisplayNode()):
        display.AutoWindowLevelOff()
        display.SetWindowLevel(width, level)


def copy_window(source: Any, target: Any) -> None:
    source.CreateDefaultDisplayNodes()
    target.CreateDefaultDisplayNodes()
    wanted, shown = ((node.GetDisplayNode().GetWindow(), node.GetDisplayNode().GetLevel()) for node in (source, target))
    if wanted != shown:
        set_window(target, *wanted)


def set_lung_window(volume: Any) -> None:
    low, high = LUNG_WINDOW_HU
    set_window(volume, high - low, (high + low) / 2)
