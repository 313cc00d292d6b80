"""The table that lists a cohort's pairs of CT scans, and their rated sections."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ildcad.errors import InputError
from ildcad.evaluation.study import REJECT
from ildcad.io.tables import Row, folded, read_table
from ildcad.progression.fusion import WHOLE_SECTION
from ildcad.progression.settings import LEVELS
from ildcad.progression.verdicts import GRADES

SCANS = ("baseline", "followup")


@dataclass(frozen=True)
class ScanPair:
    scans: tuple[Path, Path]
    series: tuple[str | None, str | None]
    lungs: tuple[Path | None, Path | None]

    @staticmethod
    def of(row: Row) -> "ScanPair":
        def mask(column: str) -> Path | None:
            return row.location(column).resolve() if row.optional(column) else None

        return ScanPair(
            (row.location("baseline").resolve(), row.location("followup").resolve()),
            (row.optional("baseline_series") or None, row.optional("followup_series") or None),
            (mask("baseline_lungs"), mask("followup_lungs")),
        )


@dataclass(frozen=True)
class Listed:
    """One row."""

    row: Row
    pair: ScanPair
    pair_name: str
    """The ``case``, or else the patient, with the scans' names if the patient has several pairs."""
    level: str | float | None
    """One of ``LEVELS``, ``section``, the baseline's z in millimetres, or None for all of the pair's sections."""
    grade: int | None
    is_case_unique: bool

    @property
    def patient(self) -> str:
        return folded(self.row.text("patient"))

    def case(self, level: str | float) -> str:
        """The name of one of the row's sections."""
        if level == WHOLE_SECTION or (self.is_case_unique and self.level is not None):
            return self.pair_name
        return f"{self.pair_name} {level}"


def read_pair_manifest(path: Path, ratings: Literal["required", "optional", "ignored"]) -> dict[ScanPair, list[Listed]]:
    """The rows of each pair of scans, less the rejected ones. Every row is checked before any image is read.

    Columns: ``patient``, ``baseline`` and ``followup``; ``rating``; and optionally ``case``, ``level``, and each scan's
    ``_series`` and ``_lungs``. A missing file is left for its own pair to report, so that the others can go on.
    """
    rows = read_table(path, ("patient", *SCANS, *["rating"] * (ratings == "required")))
    scans = [ScanPair.of(row) for row in rows]
    cases, names = Counter(folded(row.text("case")) for row in rows), _pair_names(rows, scans)
    pairs: dict[ScanPair, list[Listed]] = {}
    patients: dict[tuple[Path, str | None], str] = {}
    for row, pair in zip(rows, scans, strict=True):
        rating = "" if ratings == "ignored" else (row.required if ratings == "required" else row.text)("rating")
        if _words(rating) in (REJECT, "rejected"):
            continue
        is_unique = bool(row.text("case")) and cases[folded(row.text("case"))] == 1
        grade, name = _grade(row) if rating else None, row.text("case") or names[pair]
        listed = Listed(row, pair, name, _level(row) if row.optional("level") else None, grade, is_unique)
        for scan in zip(pair.scans, pair.series, strict=True):
            if patients.setdefault(scan, listed.patient) != listed.patient:
                raise row.error(f"{scan[0].name} is listed under another patient too. Give each scan one patient.")
        for earlier in pairs.setdefault(pair, []):
            if earlier.level in (listed.level, None) or listed.level is None:
                raise row.error(f"line {earlier.row.line} lists this section already. Keep one row for each.")
        pairs[pair].append(listed)
    if not pairs:
        raise InputError(f"Every pair in {path.name} is rejected. Add rated pairs.")
    _refuse_shared_names(pairs)
    return pairs


def _refuse_shared_names(pairs: dict[ScanPair, list[Listed]]) -> None:
    owners: dict[str, Listed] = {}
    for listed in (listed for rows in pairs.values() for listed in rows):
        if (owner := owners.setdefault(folded(listed.pair_name), listed)).pair != listed.pair:
            raise listed.row.error(f"line {owner.row.line} has the same name for other scans. Give each a `case`.")


def _pair_names(rows: list[Row], scans: list[ScanPair]) -> dict[ScanPair, str]:
    """They do not depend on the order of the rows, nor on where the cohort is kept."""
    by_patient: dict[str, dict[ScanPair, str]] = defaultdict(dict)
    for row, pair in zip(rows, scans, strict=True):
        by_patient[folded(row.required("patient"))][pair] = row.text("patient")
    names = {}
    for pairs in by_patient.values():
        shared = len(set.intersection(*(set(path.parents) for pair in pairs for path in pair.scans)))
        for pair, patient in pairs.items():
            parts = [*("/".join(path.parts[shared:]) for path in pair.scans), *filter(None, pair.series)]
            names[pair] = " ".join([patient, *parts]) if len(pairs) > 1 else patient
    return names


def _words(text: str) -> str:
    return re.sub(r"[\s_-]+", " ", text.casefold())


def _grade(row: Row) -> int:
    text = row.text("rating")
    if _words(text) in GRADES:
        return GRADES.index(_words(text)) - 3
    if number := re.fullmatch(r"([+-]?[0-3])([.,]0+)?", text.replace("\N{MINUS SIGN}", "-")):
        return int(number[1])
    raise row.error(f"`rating` is {text!r}. Write {', '.join(GRADES)}, {REJECT}, or a whole number from -3 to 3.")


def _level(row: Row) -> str | float:
    text = row.text("level").casefold()
    if text in (*LEVELS, WHOLE_SECTION):
        return text
    if not re.search(r"\d", text):
        raise row.error(f"`level` is {row.text('level')!r}. Write {', '.join(LEVELS)}, or the baseline's z in mm.")
    return row.number("level") or 0.0
