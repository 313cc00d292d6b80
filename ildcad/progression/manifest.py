"""The table of rated pairs that a site trains on."""

import re
from dataclasses import dataclass
from pathlib import Path

from ildcad.io.tables import Row, read_table
from ildcad.progression.fusion import WHOLE_SECTION
from ildcad.progression.settings import LEVELS
from ildcad.progression.verdicts import GRADES

COLUMNS = ("patient", "baseline", "followup", "rating")
REJECT = "reject"


@dataclass(frozen=True)
class ScanPair:
    scans: tuple[Path, Path]
    series: tuple[str | None, str | None]
    lungs: tuple[Path | None, Path | None]


@dataclass(frozen=True)
class Rating:
    row: Row
    patient: str
    level: str | float
    """One of ``LEVELS``, ``section`` for single sections, or the baseline's z in millimetres."""
    grade: int


def read_manifest(path: Path) -> dict[ScanPair, list[Rating]]:
    """The ratings of each pair of scans, less the rejected ones. Every row is checked before any image is read."""
    pairs: dict[ScanPair, list[Rating]] = {}
    patients: dict[tuple[Path, str | None], str] = {}
    for row in read_table(path, COLUMNS):
        if _words(row.required("rating")) in (REJECT, "rejected"):
            continue
        rating = Rating(row, row.required("patient").casefold(), level_of(row), _grade(row))
        pair = scan_pair(row)
        for scan in zip(pair.scans, pair.series, strict=True):
            if patients.setdefault(scan, rating.patient) != rating.patient:
                raise row.error(f"{scan[0].name} is listed under another patient too. Give each scan one patient.")
        for earlier in pairs.setdefault(pair, []):
            if earlier.level == rating.level:
                raise row.error(f"line {earlier.row.line} rates this section already. Keep one rating for each.")
        pairs[pair].append(rating)
    return pairs


def scan_pair(row: Row) -> ScanPair:
    return ScanPair(
        (row.required_path("baseline").resolve(), row.required_path("followup").resolve()),
        (row.text("baseline_series") or None, row.text("followup_series") or None),
        (row.path("baseline_lungs"), row.path("followup_lungs")),
    )


def _words(text: str) -> str:
    return re.sub(r"[\s_-]+", " ", text.casefold())


def _grade(row: Row) -> int:
    text = row.text("rating")
    if _words(text) in GRADES:
        return GRADES.index(_words(text)) - 3
    if number := re.fullmatch(r"([+-]?[0-3])([.,]0+)?", text.replace("\N{MINUS SIGN}", "-")):
        return int(number[1])
    raise row.error(f"`rating` is {text!r}. Write {', '.join(GRADES)}, {REJECT}, or a whole number from -3 to 3.")


def level_of(row: Row) -> str | float:
    text = row.text("level").casefold() or WHOLE_SECTION
    if text in (*LEVELS, WHOLE_SECTION):
        return text
    if not re.search(r"\d", text):
        raise row.error(f"`level` is {row.text('level')!r}. Write {', '.join(LEVELS)}, or the baseline's z in mm.")
    return row.number("level") or 0.0
