"""A plot view that draws the lines of the chart that its MRML node names."""

from typing import Any

import numpy as np
import slicer
import vtk
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget

from Testing.slicerhost.pythonqt.standin import StandIn

CENTRED = Qt.AlignmentFlag.AlignCenter


def _points(series: Any) -> np.ndarray:
    names = (series.GetXColumnName(), series.GetYColumnName())
    return np.column_stack([slicer.util.arrayFromTableColumn(series.GetTableNode(), name) for name in names])


def _ticks(low: float, high: float) -> np.ndarray:
    steps = 10 ** np.floor(np.log10(high - low)) * np.array([0.2, 0.5, 1, 2])
    step = steps[(high - low) / steps <= 7][0]
    return np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step + 0.0


class qMRMLPlotWidget(StandIn, QWidget):
    def __init__(self, node: Any, application_logic: Any) -> None:
        super().__init__()
        self._node = node
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        for event in (vtk.vtkCommand.ModifiedEvent, slicer.vtkMRMLPlotViewNode.PlotChartNodeChangedEvent):
            node.AddObserver(event, lambda *_: self.update())

    def paintEvent(self, event: QEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), Qt.GlobalColor.white)
            chart = self._node.GetPlotChartNode()
            count = chart.GetNumberOfPlotSeriesNodes() if chart else 0
            if lines := [s for s in map(chart.GetNthPlotSeriesNode, range(count)) if s.GetTableNode()] if count else []:
                self._draw(painter, chart, lines)

    def _draw(self, painter: QPainter, chart: Any, lines: list[Any]) -> None:
        area = QRectF(self.rect()).adjusted(62, 28, -14, -44)
        every = np.vstack([_points(line) for line in lines])
        low, high = np.nanmin(every, axis=0), np.nanmax(every, axis=0)
        if not chart.GetXAxisRangeAuto():
            low[0], high[0] = chart.GetXAxisRange()
        if not chart.GetYAxisRangeAuto():
            low[1], high[1] = chart.GetYAxisRange()
        high = np.where(high > low, high, low + 1)

        def place(x: float, y: float) -> QPointF:
            across, up = (np.array([x, y]) - low) / (high - low)
            return QPointF(area.left() + across * area.width(), area.bottom() - up * area.height())

        grid = QColor(225, 225, 225)
        for x in _ticks(low[0], high[0]):
            painter.fillRect(QRectF(place(x, high[1]).x(), area.top(), 1, area.height()), grid)
            painter.drawText(QRectF(place(x, low[1]).x() - 30, area.bottom(), 60, 20), CENTRED, f"{x:g}")
        for y in _ticks(low[1], high[1]):
            painter.fillRect(QRectF(area.left(), place(low[0], y).y(), area.width(), 1), grid)
            painter.drawText(QRectF(22, place(low[0], y).y() - 10, 40, 20), CENTRED, f"{y:g}")
        painter.drawText(QRectF(0, 0, self.width(), 28), CENTRED, chart.GetTitle() or "")
        painter.drawText(QRectF(0, self.height() - 24, self.width(), 22), CENTRED, chart.GetXAxisTitle() or "")
        painter.save()
        painter.rotate(-90)
        painter.drawText(QRectF(-area.bottom() - 40, 2, area.height() + 80, 20), CENTRED, chart.GetYAxisTitle() or "")
        painter.restore()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setClipRect(area)
        for index, line in enumerate(lines):
            painter.setPen(QPen(QColor.fromRgbF(*line.GetColor()), line.GetLineWidth()))
            painter.drawPolyline([place(x, y) for x, y in _points(line) if np.isfinite(x + y)])
            if chart.GetLegendVisibility():
                painter.drawText(area.adjusted(0, 16 * index, -4, 0), Qt.AlignmentFlag.AlignRight, line.GetName())
