"""The figures of the 2007 paper's study (sections III.D, III.E and IV), from scored radiographs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ildcad.evaluation.bootstrap import Estimate, patient_numbers
from ildcad.evaluation.calibration import calibration
from ildcad.evaluation.cross_validation import Scores
from ildcad.evaluation.radiograph_cases import AnalysedCase
from ildcad.evaluation.region_reference import ABSENT
from ildcad.evaluation.roc import Roc
from ildcad.evaluation.roc_tests import delong, hanley_mcneil
from ildcad.evaluation.study import FIRST, rater_name
from ildcad.radiograph.regions import REGIONS
from ildcad.radiograph.subtlety import NORMAL, OBVIOUS, SUBTLETIES, UNGRADED

ALL = "all"
SCOPES = {
    "all_regions": np.ones(len(REGIONS), bool),
    "excluding_perihilar": np.array([zone != "perihilar" for _, zone in REGIONS]),
}


def _area(found: Estimate) -> dict[str, Any]:
    return {"auc": found["value"], "interval": found["interval"]}


@dataclass(frozen=True)
class RadiographStudy:
    cases: Sequence[AnalysedCase]
    scores: Mapping[str, Sequence[Scores]]
    """By classifier. The first is the CAD that readers are compared with."""
    ratings: Mapping[tuple[str, str], Mapping[str, np.ndarray]]
    """As ``read_region_ratings`` gives them."""
    seed: int = 0

    @property
    def cad(self) -> str:
        return next(iter(self.scores))

    @cached_property
    def referenced(self) -> list[int]:
        """The cases that can label pixels and regions."""
        return [number for number, case in enumerate(self.cases) if case.has_reference]

    @cached_property
    def _patients(self) -> np.ndarray:
        return patient_numbers([self.cases[number].patient for number in self.referenced])

    @cached_property
    def categories(self) -> dict[str, list[int]]:
        """The grades that count as positive in each row of the paper's tables."""
        counts = np.sum([case.sample_counts for case in self.cases], axis=0)
        rows = {name: [grade] for grade, name in SUBTLETIES.items() if grade != UNGRADED or counts[grade]}
        return (rows if counts[OBVIOUS:UNGRADED].any() else {}) | {ALL: list(SUBTLETIES)}

    @cached_property
    def region_reference(self) -> np.ndarray:
        return np.array([self.cases[number].region_grades for number in self.referenced])

    def region_scores(self, classifier: str) -> np.ndarray:
        return np.array([self.scores[classifier][number].regions for number in self.referenced])

    @cached_property
    def reader_grades(self) -> dict[str, np.ndarray]:
        blank = np.full(len(REGIONS), np.nan)
        return {
            rater_name(*rater): np.array([grades.get(self.cases[number].name, blank) for number in self.referenced])
            for rater, grades in self.ratings.items()
        }

    def pixel_roc(self, classifier: str, grades: Sequence[int], is_mapped: bool = False) -> Roc:
        """Pooled over the folds, with all normal samples as the negatives."""
        by_patient = sparse.csr_array((np.ones(len(self._patients)), (self._patients, np.arange(len(self._patients)))))
        counts = [self.scores[classifier][number].counts[int(is_mapped)] for number in self.referenced]
        positives, negatives = (
            by_patient @ sparse.csr_array([own[chosen].sum(axis=0) for own in counts], dtype=float)
            for chosen in (list(grades), [NORMAL])
        )
        return Roc(positives, negatives)

    def _chosen(self, scope: str, grades: Sequence[int], *scores: np.ndarray) -> np.ndarray:
        return SCOPES[scope] & np.isin(self.region_reference, [NORMAL, *grades]) & np.isfinite(scores).all(axis=0)

    def _region_roc(self, scores: np.ndarray, chosen: np.ndarray) -> Roc:
        patients = np.broadcast_to(self._patients[:, None], chosen.shape)[chosen]
        return Roc.of(scores[chosen], self.region_reference[chosen] > NORMAL, patients, self._patients.max() + 1)

    def region_roc(self, scores: np.ndarray, scope: str, grades: Sequence[int] = tuple(SUBTLETIES)) -> Roc:
        return self._region_roc(scores, self._chosen(scope, grades, scores))

    def _comparison(self, first: np.ndarray, second: np.ndarray, scope: str, grades: Sequence[int]) -> dict[str, Any]:
        """On the regions that both scored."""
        chosen = self._chosen(scope, grades, first, second)
        scores, is_positive = np.array([first[chosen], second[chosen]]), self.region_reference[chosen] > NORMAL
        lead = self._region_roc(first, chosen).lead_over(self._region_roc(second, chosen), self.seed)
        groups = scores[:, is_positive], scores[:, ~is_positive]
        return {
            "regions": int(chosen.sum()),
            "difference": lead["value"],
            "interval": lead["interval"],
            "hanley_mcneil_p": hanley_mcneil(*groups),
            "delong_p": delong(*groups),
        }

    def _region_table(self, scores: np.ndarray, against: np.ndarray | None = None) -> dict[str, Any]:
        def cell(scope: str, grades: Sequence[int]) -> dict[str, Any]:
            if against is not None:
                return self._comparison(scores, against, scope, grades)
            return _area(self.region_roc(scores, scope, grades).area(self.seed))

        return {scope: {name: cell(scope, grades) for name, grades in self.categories.items()} for scope in SCOPES}

    def _pixel_table(self, is_mapped: bool) -> dict[str, Any]:
        return {
            classifier: {
                name: _area(self.pixel_roc(classifier, grades, is_mapped).area(self.seed))
                for name, grades in self.categories.items()
            }
            for classifier in self.scores
        }

    def _image_area(self, classifier: str) -> dict[str, Any]:
        patients = patient_numbers([case.patient for case in self.cases])
        scores = np.array([each.image for each in self.scores[classifier]])
        is_abnormal = np.array([case.is_abnormal for case in self.cases])
        return _area(Roc.of(scores, is_abnormal, patients, patients.max() + 1).area(self.seed))

    def _region_counts(self, scope: str) -> dict[str, int]:
        grades = self.region_reference[:, SCOPES[scope]]
        rows = {"normal": [NORMAL]} | {name: [grade] for grade, name in SUBTLETIES.items()}
        return {name: int(np.isin(grades, own).sum()) for name, own in rows.items()} | {
            ALL: int((grades != ABSENT).sum())
        }

    def summary(self) -> dict[str, Any]:
        """Areas under the curve, for ``result.json``."""
        cad, readers = self.region_scores(self.cad), self.reader_grades
        others = {name: self.region_scores(name) for name in self.scores if name != self.cad}
        pairs = [(name, scores, self.cad, cad) for name, scores in (others | readers).items()] + [
            (rater_name(reader, read), readers[rater_name(reader, read)], reader, readers[reader])
            for reader, read in self.ratings
            if read != FIRST and reader in readers
        ]
        return {
            "pixels": self._pixel_table(is_mapped=False),
            "maps": self._pixel_table(is_mapped=True),
            "region_counts": {scope: self._region_counts(scope) for scope in SCOPES},
            "regions": {name: self._region_table(self.region_scores(name)) for name in self.scores},
            "readers": {name: self._region_table(grades) for name, grades in readers.items()},
            "comparisons": [
                {"rater": name, "against": other} | self._region_table(scores, against)
                for name, scores, other, against in pairs
            ],
            "images": {name: self._image_area(name) for name in self.scores},
            "calibration": {
                name: calibration(np.sum([scores[number].calibration for number in self.referenced], axis=0))
                for name, scores in self.scores.items()
            },
        }

    def worst_errors(self, count: int) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
        """The CAD's lowest-scoring abnormal regions and its highest-scoring normal ones, each of another case.

        Both lists hold the case's index and the region's.
        """
        scores, reference = self.region_scores(self.cad), self.region_reference

        def worst(badness: np.ndarray, is_candidate: np.ndarray) -> list[tuple[int, int]]:
            badness = np.where(is_candidate & np.isfinite(badness), badness, -np.inf)
            rows = np.argsort(-badness.max(axis=1), kind="stable")[:count]
            return [(self.referenced[row], int(badness[row].argmax())) for row in rows if is_candidate[row].any()]

        return worst(-scores, reference > NORMAL), worst(scores, reference == NORMAL)
