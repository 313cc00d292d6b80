"""Line charts in Slicer's plot views."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import slicer
from vtk.util.numpy_support import numpy_to_vtk

from ildslicer.state import remove_nodes

Line = tuple[Sequence[float], Sequence[float], Sequence[float]]
"""Its x values, its y values and its colour."""


def _series(chart: Any) -> list[Any]:
    return list(filter(None, map(chart.GetNthPlotSeriesNode, range(chart.GetNumberOfPlotSeriesNodes()))))


def line_chart(chart: Any, title: str, axis_titles: tuple[str, str], lines: Mapping[str, Line]) -> Any:
    """Replace the lines of ``chart``, or of a new chart."""
    scene = slicer.mrmlScene
    chart = chart or scene.AddNewNodeByClass("vtkMRMLPlotChartNode", title)
    with slicer.util.NodeModify(chart):
        _remove_series(chart)
        for name, (x, y, colour) in lines.items():
            table = scene.AddNewNodeByClass("vtkMRMLTableNode", f"{title} - {name}")
            for column_name, values in (("x", x), ("y", y)):
                column = numpy_to_vtk(np.asarray(values, float), deep=True)
                column.SetName(column_name)
                table.AddColumn(column)
            series = scene.AddNewNodeByClass("vtkMRMLPlotSeriesNode", name)
            series.SetPlotType(series.PlotTypeScatter)
            series.SetMarkerStyle(series.MarkerStyleNone)
            series.SetColor(*colour)
            series.SetLineWidth(2)
            series.SetAndObserveTableNodeID(table.GetID())
            series.SetXColumnName("x")
            series.SetYColumnName("y")
            chart.AddAndObservePlotSeriesNodeID(series.GetID())
        chart.SetTitle(title)
        chart.SetXAxisTitle(axis_titles[0])
        chart.SetYAxisTitle(axis_titles[1])
        chart.SetTitleFontSize(14)
        chart.SetAxisTitleFontSize(12)
        chart.SetAxisLabelFontSize(11)
        chart.SetLegendFontSize(12)
    return chart


def _remove_series(chart: Any) -> None:
    old = _series(chart)
    chart.RemoveAllPlotSeriesNodeIDs()
    remove_nodes(*old, *(series.GetTableNode() for series in old))
