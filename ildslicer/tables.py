"""Read-only tables in a panel."""

from collections.abc import Sequence
from typing import Any

import qt

ROW_HEIGHT_PX = 22


def prepare_table(table: Any, headers: Sequence[str]) -> None:
    """Make a ``QTableWidget`` a list of selectable rows, whose first column takes the spare width."""
    table.columnCount = len(headers)
    table.setHorizontalHeaderLabels(list(headers))
    table.editTriggers = qt.QAbstractItemView.NoEditTriggers
    table.selectionBehavior = qt.QAbstractItemView.SelectRows
    table.selectionMode = qt.QAbstractItemView.SingleSelection
    table.showGrid = False
    table.alternatingRowColors = True
    table.verticalHeader().hide()
    table.verticalHeader().defaultSectionSize = max(ROW_HEIGHT_PX, table.verticalHeader().minimumSectionSize)
    table.horizontalHeader().highlightSections = False
    table.horizontalHeader().setSectionResizeMode(qt.QHeaderView.ResizeToContents)
    table.horizontalHeader().setSectionResizeMode(0, qt.QHeaderView.Stretch)


def fill_table(table: Any, rows: Sequence[Sequence[str]], max_rows_shown: int = 12) -> None:
    """Show plain text, keeping the selection, and make the table just tall enough."""
    table.rowCount = len(rows)
    for row, cells in enumerate(rows):
        for column, text in enumerate(cells):
            if not table.item(row, column):
                item = qt.QTableWidgetItem()
                item.setTextAlignment(qt.Qt.AlignCenter if column else qt.Qt.AlignLeft | qt.Qt.AlignVCenter)
                table.setItem(row, column, item)
            table.item(row, column).setText(text)
    rows_px = min(len(rows), max_rows_shown) * table.verticalHeader().defaultSectionSize
    table.setFixedHeight(table.horizontalHeader().sizeHint.height() + rows_px + 2 * table.frameWidth)


def tint_cell(table: Any, row: int, column: int, colour: str | None) -> None:
    """A light background such as ``#ffd9c9`` with black text, which reads in Slicer's light and dark styles alike."""
    item = table.item(row, column)
    item.setBackground(qt.QBrush(qt.QColor(colour)) if colour else qt.QBrush())
    item.setForeground(qt.QBrush(qt.QColor("black")) if colour else qt.QBrush())
