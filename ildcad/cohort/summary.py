"""The one table of a cohort's results."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ildcad.errors import InputError
from ildcad.io.output import written_whole
from ildcad.io.tables import write_table

if TYPE_CHECKING:
    from ildcad.cohort.folders import Outcome

FILE_NAME = "summary.csv"


def _receipt(table: Path, out: Path) -> Path:
    """An empty file whose name says that this package wrote a table with that content."""
    return out / f".summary-{zlib.crc32(table.read_bytes()):08x}"


@dataclass(frozen=True)
class Summary:
    sources: Sequence[str]
    """The headings of a case's images."""
    columns: Sequence[str]
    cells: Callable[[dict[str, Any]], Sequence[object]]
    """From ``result.json`` to the values under ``columns``."""

    def row(self, outcome: "Outcome") -> list[object]:
        result = outcome.result
        cells = [*self.cells(result), " ".join(result["cautions"])] if result else [None] * (len(self.columns) + 1)
        return [outcome.case, *map(str, outcome.sources), *cells, "" if result else outcome.reason]

    def refuse_foreign(self, out: Path, overwrite: bool) -> None:
        table = out / FILE_NAME
        if not overwrite and table.exists() and not _receipt(table, out).exists():
            raise InputError(
                f"{table} already exists, and was changed or written by someone else. "
                "Move it away, choose another --out, or add --overwrite to replace it."
            )

    def remove(self, out: Path) -> None:
        if (table := out / FILE_NAME).exists():
            receipt = _receipt(table, out)
            table.unlink()
            receipt.unlink(missing_ok=True)

    def write(self, out: Path, rows: Sequence[Sequence[object]]) -> None:
        with written_whole(out / FILE_NAME) as scratch:
            write_table(["case", *self.sources, *self.columns, "cautions", "error"], rows, scratch)
            self.remove(out)
            _receipt(scratch, out).touch()
