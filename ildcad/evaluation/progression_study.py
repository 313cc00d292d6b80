"""The figures of the 2010 paper's study (section V), from called sections."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ildcad.errors import InputError
from ildcad.evaluation.agreement import MISSING, Ratings, agreement, compare
from ildcad.evaluation.calibration import calibration, calibration_sums
from ildcad.evaluation.leave_one_out import System
from ildcad.evaluation.rating_table import read_rating_table
from ildcad.evaluation.sections import CachedSection
from ildcad.evaluation.study import RATINGS
from ildcad.io.tables import folded
from ildcad.progression.verdicts import CLASSES, Call

NAMES = {"I": "Strategy I", "II": "Strategy II", "local": "Local strategy"}
CALIBRATION_BINS = 5

Readers = Mapping[str, Mapping[str, int]]
"""By reader, and then by case in lower case: an index into ``CLASSES``."""


def read_readers(path: Path, cases: Sequence[str]) -> tuple[Readers, list[str]]:
    """The readers of a blinded study's table or folder, and cautions. The table's own reference is not used."""
    table = read_rating_table(path / RATINGS if path.is_dir() else path, has_reference=False)
    rated = [folded(case) for case in table.cases]
    if table.classes != CLASSES:
        raise InputError(f"{path.name} holds numbers of an unknown scale. Write regression, stable or progression.")
    if taken := set(table.raters) & set(NAMES.values()):
        raise InputError(f"{path.name} has a reader named {taken.pop()}, as the CAD is. Rename that column.")
    if len(set(rated)) < len(rated):
        raise InputError(f"{path.name} has several rows for one case. Give each section a `case` of its own.")
    unknown = sorted(set(rated) - {folded(case) for case in cases})
    if len(unknown) == len(rated):
        raise InputError(f"No case of {path.name} is in the manifest, whose cases are named like {cases[0]!r}.")
    cautions = (
        [f"{len(unknown)} of the readers' cases are not in the manifest, such as {unknown[0]!r}."] if unknown else []
    )
    readers = {name: dict(zip(rated, answers.tolist(), strict=True)) for name, answers in table.raters.items()}
    return readers, [*table.cautions, *cautions]


@dataclass(frozen=True)
class ProgressionStudy:
    sections: Sequence[CachedSection]
    calls: Mapping[System, Sequence[Call]]
    chosen: Sequence[System]
    """Named before the results were seen. The best of all ``calls`` would look better than it is."""
    readers: Readers
    seed: int = 0

    def _answers(self, system: System) -> np.ndarray:
        return np.array([call.label + 1 for call in self.calls[system]])

    @cached_property
    def ratings(self) -> Ratings:
        cases, grades = [each.case for each in self.sections], np.array([each.listed.grade for each in self.sections])
        raters = {NAMES[system.strategy]: self._answers(system) for system in self.chosen}
        for name, answers in self.readers.items():
            raters[name] = np.array([answers.get(folded(case), MISSING) for case in cases])
        patients = [each.listed.patient for each in self.sections]
        return Ratings(CLASSES, cases, patients, np.sign(grades) + 1, raters, np.abs(grades))

    def summary(self) -> dict[str, Any]:
        """The content of ``result.json``."""
        reference = self.ratings.reference
        truth = (reference[:, None] == np.arange(len(CLASSES))).ravel()
        systems = [
            system._asdict() | compare(self.ratings, reference, self._answers(system), self.seed)
            for system in self.calls
        ]
        calibrations = {
            NAMES[system.strategy]: calibration(
                calibration_sums(
                    np.array([call.probabilities for call in self.calls[system]]).ravel(), truth, CALIBRATION_BINS
                )
            )
            for system in self.chosen
        }
        return agreement(self.ratings, self.seed) | {"systems": systems, "calibration": calibrations}

    def worst_errors(self, count: int) -> list[int]:
        """The sections that the chosen systems got wrong: by how far in all, and then by the size of the change."""
        ratings = self.ratings
        misses = np.sum([np.abs(self._answers(system) - ratings.reference) for system in self.chosen], axis=0)
        order = np.argsort(-(4 * misses + ratings.sizes), kind="stable")
        return [int(index) for index in order[:count] if misses[index]]
