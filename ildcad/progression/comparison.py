"""The comparison of two aligned scans."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import SimpleITK as sitk

from ildcad.progress import Progress, silent
from ildcad.progression.alignment import AlignedPair
from ildcad.progression.analysis import Analysis, analyse
from ildcad.progression.fusion import Fused, Tally, fuse
from ildcad.progression.model import ProgressionModel
from ildcad.progression.section_features import SectionPair, section_features
from ildcad.progression.settings import CompareSettings
from ildcad.progression.verdicts import Call


@dataclass(frozen=True)
class Section:
    level: str
    z_mm: float
    """In the baseline."""
    index: int | None
    """Among the half-way sections, or None beyond them."""
    images: SectionPair
    tally: Tally
    call: Call


@dataclass(frozen=True)
class Comparison:
    pair: AlignedPair
    model: ProgressionModel
    settings: CompareSettings
    analysis: Analysis
    sections: tuple[Section, ...]

    @property
    def overall(self) -> Fused:
        """Fused from the zones. The paper's strategies call only the sections, so under them it is fused from those."""
        if self.settings.strategy == "local" and not self.pair.halfway.is_section:
            return fuse([(zone.call, zone.tally) for zone in self.analysis.zones], self.model.rule)
        return fuse([(section.call, section.tally) for section in self.sections], self.model.rule)

    @property
    def verdict(self) -> str:
        return self.overall.call.verdict

    def moved(self, level: str, z_mm: float) -> "Comparison":
        """With one section at another level of the baseline."""
        settings = replace(self.settings, levels_mm=self.settings.levels_mm | {level: z_mm})
        moved = self._section(level, z_mm)
        sections = tuple(moved if section.level == level else section for section in self.sections)
        return replace(self, settings=settings, sections=sections)

    def with_strategy(self, strategy: str) -> "Comparison":
        other = replace(self, settings=replace(self.settings, strategy=strategy))
        return replace(other, sections=tuple(other._called(section) for section in self.sections))

    def change_map(self) -> sitk.Image:
        """int8 on the baseline's grid, from -100 (surely better) to 100 (surely worse). 0 where not assessed."""
        assessed = self.analysis.maps.change * self.analysis.is_assessable[:, None, None]
        return self.analysis.spaces[0].percent(assessed)

    def summary(self) -> dict[str, Any]:
        """The content of ``result.json``."""
        from ildcad.progression.summary import summarise

        return summarise(self)

    def _section(self, level: str, z_mm: float) -> Section:
        index = self.pair.section_index(z_mm)
        tally = Tally() if index is None else sum(self.analysis.tallies[index], Tally())
        return self._called(Section(level, z_mm, index, self.pair.section(z_mm), tally, Call()))

    def _called(self, section: Section) -> Section:
        if section.index is None or not self.analysis.is_assessable[section.index] or not np.any(section.images.lungs):
            return section
        points, strategy = section.tally.change_points, self.settings.strategy
        if strategy == "local":
            return replace(section, call=self.model.rule.call(points))
        return replace(section, call=self.model.call(section_features(section.images, points), strategy))


def compare(
    pair: AlignedPair, model: ProgressionModel, settings: CompareSettings | None = None, progress: Progress = silent
) -> Comparison:
    """Map, count and measure the change from the baseline to the follow-up, and call its sections."""
    settings = settings or CompareSettings()
    levels_mm = pair.levels_mm(settings.levels_mm)
    comparison = Comparison(pair, model, settings, analyse(pair, model, progress), ())
    return replace(comparison, sections=tuple(comparison._section(*level) for level in levels_mm.items()))
