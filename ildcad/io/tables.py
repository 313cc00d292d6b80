"""CSV tables as people and spreadsheets save them."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ildcad.errors import InputError
from ildcad.io.images import require_existing
from ildcad.io.output import written_whole

SUFFIXES = (".csv", ".tsv", ".txt")
DELIMITERS = ",;\t|"
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
NOT_AVAILABLE = ("NA", "NaN", "nan", "N/A", "n/a", "#N/A")
"""What R, pandas and spreadsheets put in a cell that has no value."""


def folded(name: str) -> str:
    """Equal for two spellings of a name that differ only in letter case, or in how an accent is encoded."""
    return unicodedata.normalize("NFKC", name).casefold()


@dataclass(frozen=True)
class Row:
    """One row. Column names are in lower case, with underscores for spaces."""

    file: Path
    line: int
    cells: dict[str, str]
    headings: dict[str, str] = field(default_factory=dict)
    """Each column's name as it was written."""

    @property
    def origin(self) -> str:
        return f"{self.file.name}, line {self.line}: "

    def error(self, problem: str) -> InputError:
        return InputError(self.origin + problem)

    def text(self, column: str) -> str:
        """The cell, or an empty string if it is blank or the column is absent."""
        return self.cells.get(column, "")

    def optional(self, column: str) -> str:
        """As ``text``, but ``NA`` is blank too. Not for names, where it may be initials."""
        return "" if self.text(column) in NOT_AVAILABLE else self.text(column)

    def required(self, column: str) -> str:
        if not self.text(column):
            raise self.error(f"`{column}` is empty. Fill it in or delete the row.")
        return self.text(column)

    def number(self, column: str) -> float | None:
        """A measurement with a decimal point or comma, or None for a blank cell. Not for thousands."""
        if not (text := self.optional(column)):
            return None
        try:
            value = float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.error(f"`{column}` is {text!r}, which is not a number. Write the number alone.")
        return value

    def path(self, column: str) -> Path | None:
        """An existing file or folder, relative to the table's own folder, or None for a blank cell."""
        return self.required_path(column) if self.optional(column) else None

    def location(self, column: str) -> Path:
        """An absolute path, whether or not anything is there."""
        return self.file.absolute().parent / self.required(column).replace("\\", "/")

    def required_path(self, column: str) -> Path:
        if not (path := self.location(column)).exists():
            raise self.error(f"`{column}` names {path}, which does not exist. Paths start at the table's folder.")
        return path


def read_table(path: Path, required: Sequence[str]) -> list[Row]:
    """The rows below the first line that names all the ``required`` columns. Blank rows are passed over."""
    require_existing(path)
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path.name} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    for delimiter in DELIMITERS:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            for cells in reader:
                if set(required) <= set(map(column_name, cells)):
                    return _rows(path, cells, [(reader.line_num, cells) for cells in reader])
        except csv.Error as error:
            raise InputError(f"{path.name}, line {reader.line_num}: {error}. Save it as CSV again.") from error
    raise InputError(f"{path.name} has no header row with the columns {', '.join(required)}. Add one.")


def column_name(heading: str) -> str:
    """``Pixel spacing (mm)`` is ``pixel_spacing_mm``, and ``Follow-up`` is ``followup``."""
    words = re.sub(r"[\s_()\[\]-]+", "_", heading.lower()).strip("_")
    return words.replace("follow_up", "followup")


def _rows(path: Path, written: list[str], lines: list[tuple[int, list[str]]]) -> list[Row]:
    header = [column_name(heading) for heading in written]
    headings = {name: _unescaped(heading.strip()) for name, heading in zip(header, written, strict=True)}
    if doubled := [name for name in header if name and header.count(name) > 1]:
        raise InputError(f"{path.name} has two columns named `{doubled[0]}`. Rename or delete one.")
    rows = []
    for line, cells in lines:
        cells = [_unescaped(cell.strip()) for cell in cells]
        row = Row(path, line, dict(zip(header, cells, strict=False)), headings)
        if any(cells[len(header) :]):
            raise row.error("there are more cells than columns. Put quotes round a cell that holds the separator.")
        if any(cells):
            rows.append(row)
    if not rows:
        raise InputError(
            f"{path.name} has no rows below its header. Add the cases; in a reader study, rate some first."
        )
    return rows


def _unescaped(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS) else cell


def write_table(header: Sequence[str], rows: Iterable[Sequence[object]], path: Path) -> None:
    """Write CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    with written_whole(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(
            [f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell for cell in row]
            for row in [header, *rows]
        )
