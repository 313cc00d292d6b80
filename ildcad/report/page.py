"""A4 pages that are filled from the top down."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

import ildcad
from ildcad.io.output import written_whole
from ildcad.report.fonts import letter_widths, with_fallback_fonts

WIDTH_MM, HEIGHT_MM, MARGIN_MM = 210, 297, 14
TEXT_WIDTH_MM = WIDTH_MM - 2 * MARGIN_MM
POINT_MM = 25.4 / 72
LEADING = 1.4
INK, GREY, AMBER = "#1c2430", "#68717d", "#8a5a00"


class Page:
    """Positions are millimetres from the top left of the printed area. Text is never read as markup."""

    def __init__(self, height_mm: float = HEIGHT_MM) -> None:
        self.figure = Figure((WIDTH_MM / 25.4, height_mm / 25.4))
        self.height_mm = height_mm
        self.top_mm = 0.0

    @property
    def room_mm(self) -> float:
        return self.height_mm - 2 * MARGIN_MM - self.top_mm

    def _place(self, left_mm: float, top_mm: float) -> tuple[float, float]:
        return (MARGIN_MM + left_mm) / WIDTH_MM, 1 - (MARGIN_MM + top_mm) / self.height_mm

    def put(self, text: str, left_mm: float = 0, size: float = 8, **style: Any) -> None:
        """One line at the current height, which stays."""
        self.figure.text(
            *self._place(left_mm, self.top_mm + size * POINT_MM), text, size=size, parse_math=False, **style
        )

    def paragraph(self, text: str, size: float = 8, after_mm: float = 1, **style: Any) -> None:
        letter_mm = 0.54 * size * POINT_MM * (letter_widths(text) + 1) / (len(text) + 1)
        for line in textwrap.wrap(text, int(TEXT_WIDTH_MM / letter_mm)):
            self.put(line, size=size, **style)
            self.top_mm += LEADING * size * POINT_MM
        self.top_mm += after_mm

    def heading(self, text: str) -> None:
        self.top_mm += 3
        self.paragraph(text, 10, weight="bold")

    def row(self, cells: Sequence[str], edges_mm: Sequence[float], size: float = 8, **style: Any) -> None:
        """The first cell starts at the margin, and each other ends at its edge."""
        self.put(cells[0], size=size, **style)
        for cell, edge_mm in zip(cells[1:], edges_mm, strict=True):
            self.put(cell, edge_mm, size, ha="right", **style)
        self.top_mm += LEADING * size * POINT_MM

    def panels(self, count: int, height_mm: float, gap_mm: float = 1.5, inset_mm: float = 0) -> list[Axes]:
        """Axes side by side. ``inset_mm`` leaves room for their labels."""
        width_mm = (TEXT_WIDTH_MM - (count - 1) * gap_mm) / count
        size = ((width_mm - inset_mm) / WIDTH_MM, (height_mm - inset_mm) / self.height_mm)
        bottom_mm = self.top_mm + height_mm - inset_mm
        self.top_mm += height_mm + 1.5
        corners = (self._place(number * (width_mm + gap_mm) + inset_mm, bottom_mm) for number in range(count))
        # Ticks are most of what an axes costs, and pictures have none.
        ticks: dict[str, Any] = {} if inset_mm else {"xticks": [], "yticks": []}
        return [self.figure.add_axes((*corner, *size), **ticks) for corner in corners]


class Document:
    def __init__(self, title: str) -> None:
        self._title = title
        self._pages = [Page()]

    def page_with(self, room_mm: float = 0) -> Page:
        """The last page, or a new one if that has less room."""
        if self._pages[-1].room_mm < room_mm:
            self._pages.append(Page())
        return self._pages[-1]

    def save(self, path: Path, notice: str = ildcad.RESEARCH_USE) -> None:
        """As a PDF, with the version, a notice and the page number in each footer."""
        metadata = {"Title": self._title, "Creator": "ildcad"}
        with written_whole(path) as scratch, PdfPages(scratch, metadata=metadata) as pdf:
            for number, page in enumerate(self._pages, 1):
                page.top_mm += page.room_mm + 3
                footer = [f"ildcad {ildcad.__version__}. {notice}", f"{number} of {len(self._pages)}"]
                page.row(footer, [TEXT_WIDTH_MM], 7, color=GREY)
                pdf.savefig(with_fallback_fonts(page.figure))
