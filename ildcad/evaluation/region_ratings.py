"""Readers' grades of the eight regions, as a reader study writes them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ildcad.evaluation.study import FIRST, RATINGS, READS, rater_name
from ildcad.io.tables import Row, folded, read_table
from ildcad.radiograph.regions import REGIONS

COLUMNS = tuple("_".join(region) for region in REGIONS)


def read_region_ratings(path: Path, cases: Sequence[str]) -> dict[tuple[str, str], dict[str, np.ndarray]]:
    """By reader and read, and then by one of ``cases``: eight grades from 1 to 5, with NaN for a blank.

    Columns: ``case``, ``reader``, the regions, and optionally ``read``. ``path`` may be the study's folder.
    """
    known, readers = {folded(case): case for case in cases}, dict[str, str]()
    ratings: dict[tuple[str, str], dict[str, np.ndarray]] = {}
    for row in read_table(path / RATINGS if path.is_dir() else path, ("case", "reader", *COLUMNS)):
        if (case := known.get(folded(row.required("case")))) is None:
            raise row.error(f"the manifest has no case {row.text('case')!r}. Use its `case`, or its image's stem.")
        if (read := row.text("read").casefold() or FIRST) not in READS:
            raise row.error(f"`read` is {row.text('read')!r}. Write {' or '.join(READS)}.")
        reader = readers.setdefault(folded(row.required("reader")), row.text("reader"))
        if case in ratings.setdefault((reader, read), {}):
            raise row.error(f"{rater_name(reader, read)} has graded this case already. Keep one row.")
        ratings[reader, read][case] = np.array([_grade(row, column) for column in COLUMNS])
    return ratings


def _grade(row: Row, column: str) -> float:
    if (grade := row.number(column)) not in (None, 1, 2, 3, 4, 5):
        raise row.error(f"`{column}` is {row.text(column)!r}. Write a grade from 1 to 5, or leave it blank.")
    return grade or np.nan
