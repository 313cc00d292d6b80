"""The report of a study. Each table and plot goes into the PDF, and into a file of its own."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ildcad.io.tables import write_table
from ildcad.report.fonts import letter_widths, with_fallback_fonts
from ildcad.report.numbers import with_interval
from ildcad.report.page import AMBER, GREY, LEADING, POINT_MM, TEXT_WIDTH_MM, Document

SIZE = 7.5
LETTER_MM, LINE_MM = 0.6 * SIZE * POINT_MM, LEADING * SIZE * POINT_MM
LONGEST_CELL = 36
LISTED_FAILURES = 12
DASH = "\N{EN DASH}"
STYLE: dict[Any, Any] = {
    "font.size": 7,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,
}

Draw = Callable[[Axes], object]


@dataclass(frozen=True)
class Measure:
    """A value with its confidence interval: one cell in the report, and three in a CSV file."""

    value: float | None
    interval: Sequence[float] | None
    mark: str = ""
    digits: int = 2

    def __str__(self) -> str:
        return with_interval(self.value, self.interval, self.digits, self.mark)


def _shown(cell: object) -> str:
    if isinstance(cell, float):
        return "<0.001" if 0 <= cell < 0.001 else f"{cell:.3f}"
    text = DASH if cell is None else " ".join(str(cell).split())
    return text if len(text) <= LONGEST_CELL else text[: LONGEST_CELL - 1] + "\N{HORIZONTAL ELLIPSIS}"


def write_measures(header: Sequence[str], rows: Sequence[Sequence[object]], path: Path) -> None:
    def spread(cell: object) -> list[object]:
        values = [cell.value, *(cell.interval or (None, None))] if isinstance(cell, Measure) else [cell]
        return [float(f"{value:.6g}") if isinstance(value, float) else value for value in values]

    is_measure = [any(isinstance(row[column], Measure) for row in rows) for column in range(len(header))]
    names = [
        name + end
        for name, is_wide in zip(header, is_measure, strict=True)
        for end in ("", " low", " high")[: 1 + 2 * is_wide]
    ]
    write_table(names, ([value for cell in row for value in spread(cell)] for row in rows), path)


class StudyReport:
    def __init__(self, title: str, folder: Path) -> None:
        self._folder = folder
        self._document = Document(title)
        self._document.page_with().paragraph(title, 15, 3, weight="bold")

    def text(self, text: str, **style: Any) -> None:
        self._document.page_with(8 + len(text) / 25).paragraph(text, **style)

    def problems(self, cautions: Iterable[str], failures: Mapping[str, str] | None = None) -> None:
        lines = [f"Caution: {caution}" for caution in cautions]
        if failures is not None:
            write_table(["case", "cause"], failures.items(), self._folder / "failures.csv")
            lines += [f"Left out: {case}. {cause}" for case, cause in list(failures.items())[:LISTED_FAILURES]]
            lines += [f"failures.csv lists all {len(failures)}."] * (len(failures) > LISTED_FAILURES)
        for line in lines:
            self.text(line, color=AMBER)

    def _start(self, title: str, note: str, body_mm: float) -> None:
        self._document.page_with(14 + len(note) / 25 + body_mm).heading(title)
        if note:
            self.text(note, size=7, color=GREY)

    def table(
        self, name: str, title: str, header: Sequence[str], rows: Sequence[Sequence[object]], note: str = ""
    ) -> None:
        """A table too wide for the page is continued below, under its first column again."""
        write_measures(header, rows, self._folder / f"{name}.csv")
        if not rows:
            return
        self._start(title, note, LINE_MM * min(len(rows) + 1, 12))
        lines = [[_shown(cell) for cell in row] for row in (header, *rows)]
        widths = [LETTER_MM * max(map(letter_widths, column)) + 3 for column in zip(*lines, strict=True)]
        waiting = list(range(1, len(header)))
        while waiting:
            edges = [widths[0]]
            while len(edges) <= len(waiting) and edges[-1] + widths[waiting[len(edges) - 1]] <= TEXT_WIDTH_MM:
                edges.append(edges[-1] + widths[waiting[len(edges) - 1]])
            columns, waiting = [0, *waiting[: len(edges) - 1]], waiting[len(edges) - 1 :]
            for number, line in enumerate(lines):
                page = self._document.page_with(LINE_MM * (2 if number else 5))
                page.row([line[column] for column in columns], edges[1:], SIZE, weight="normal" if number else "bold")
            page.top_mm += 2

    def plots(self, name: str, title: str, draws: Sequence[Draw], note: str = "", columns: int = 2) -> None:
        """Square plots with axes, in rows of ``columns``."""
        self._figure(name, title, draws, note, columns, TEXT_WIDTH_MM / columns * 0.9, inset_mm=13)

    def pictures(self, name: str, title: str, draws: Sequence[Draw], note: str, columns: int, height_mm: float) -> None:
        self._figure(name, title, draws, note, columns, height_mm, inset_mm=0)

    def _figure(
        self, name: str, title: str, draws: Sequence[Draw], note: str, columns: int, height_mm: float, inset_mm: float
    ) -> None:
        rows = [draws[start : start + columns] for start in range(0, len(draws), columns)]
        with rc_context(STYLE):
            wide = max(min(columns, len(draws)), 1)
            size_mm = (TEXT_WIDTH_MM * wide / columns, max(len(rows), 1) * (height_mm + 8))
            figure = Figure((size_mm[0] / 25.4, size_mm[1] / 25.4), layout="constrained")
            for number, draw in enumerate(draws, 1):
                draw(figure.add_subplot(len(rows), wide, number))
            with_fallback_fonts(figure).savefig(self._folder / f"{name}.png", dpi=200)
            if draws:
                self._start(title, note, height_mm + 8)
            for row in rows:
                page = self._document.page_with(height_mm + 8)
                page.top_mm += 5 if inset_mm else 7  # for the titles
                for number, axes in enumerate(page.panels(columns, height_mm, inset_mm=inset_mm)):
                    row[number](axes) if number < len(row) else axes.remove()

    def save(self) -> None:
        with rc_context(STYLE):
            self._document.save(self._folder / "report.pdf")
