"""One pair of CT sections of a cohort, as the cache keeps it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ildcad.evaluation.pair_manifest import Listed
from ildcad.progression.section_features import SectionFeatures
from ildcad.progression.training import RatedSection


@dataclass(frozen=True)
class CachedSection:
    """Its arrays ``baseline`` and ``followup`` (HU) and ``change`` (-100 to 100) are upright pictures on one grid."""

    listed: Listed
    level: str | float
    file: Path
    number: int
    """Among the sections in the file."""
    was_cached: bool

    @property
    def case(self) -> str:
        return self.listed.case(self.level)

    def array(self, name: str) -> np.ndarray:
        with np.load(self.file) as arrays:
            return arrays[f"{self.number}.{name}"]

    def features(self) -> SectionFeatures:
        textures = (self.array("baseline_texture"), self.array("followup_texture"))
        return SectionFeatures(self.array("difference"), textures, float(self.array("change_points")))

    def rated(self) -> RatedSection:
        assert self.listed.grade is not None
        return RatedSection(self.listed.patient, str(self.level), self.listed.grade, self.features())
