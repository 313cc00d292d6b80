"""Colour maps over an image, with their legend."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import slicer


def rgb(colour: str) -> tuple[float, ...]:
    """``#rrggbb`` as three numbers from 0 to 1."""
    return tuple(channel / 255 for channel in bytes.fromhex(colour[1:]))


def colour_table(name: str, rgba: np.ndarray, labels: Sequence[str] = ()) -> Any:
    """A colour node from rows of red, green, blue and opacity, each 0 to 1. It is saved with the scene."""
    node = slicer.mrmlScene.GetFirstNode(name, "vtkMRMLColorTableNode")
    if node is None:
        node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLColorTableNode", name)
        node.SetHideFromEditors(False)
    with slicer.util.NodeModify(node):
        node.SetTypeToUser()
        node.SetNumberOfColors(len(rgba))
        for index, colour in enumerate(rgba.tolist()):
            node.SetColor(index, labels[index] if labels else str(index), *colour)
    return node


def colour_by(volume: Any, table: Any, low: float, high: float, title: str, label_format: str) -> Any:
    """Spread a colour table from ``low`` to ``high``, and return a legend at the right of the view.

    Slicer scales the legend's text with its size, and labels a table of few colours by their names.
    """
    display = volume.GetDisplayNode()
    display.SetAndObserveColorNodeID(table.GetID())
    display.AutoWindowLevelOff()
    display.SetWindowLevelMinMax(low, high)
    display.SetWindowLevelLocked(True)
    legend = slicer.vtkSlicerColorLogic.AddDefaultColorLegendDisplayNode(volume)
    legend.SetTitleText(title)
    legend.SetLabelFormat(label_format)
    legend.SetNumberOfLabels(5)
    legend.SetSize(0.07, 0.4)
    legend.SetPosition(0.99, 0.5)
    legend.GetLabelTextProperty().SetFontFamilyToArial()
    legend.SetVisibility(True)
    return legend


def hide_below(volume: Any, threshold: float) -> None:
    display = volume.GetDisplayNode()
    with slicer.util.NodeModify(display):
        display.SetAutoThreshold(False)
        display.SetApplyThreshold(True)
        display.SetThreshold(threshold, max(threshold, display.GetWindowLevelMax()))
