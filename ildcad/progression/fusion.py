"""Counting changed lung in every section, and fusing the sections into zones, lungs and a whole."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ildcad.progression.evidence import cell_means
from ildcad.progression.halfway import HalfwayPair
from ildcad.progression.maps import MARKED_ABOVE
from ildcad.progression.settings import LEVELS, SIDES
from ildcad.progression.verdicts import Call, PointsRule

LEAST_ASSESSED = 1 / 3  # of a zone, for it to have a verdict
WIDESPREAD_POINTS = 15
WHOLE_SECTION = "section"


@dataclass(frozen=True)
class Tally:
    """Amounts of lung, in half-way cells."""

    lung: float = 0.0
    worse: float = 0.0
    better: float = 0.0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.lung + other.lung, self.worse + other.worse, self.better + other.better)

    def percent(self, amount: float) -> float:
        return 100 * amount / self.lung if self.lung else 0.0

    @property
    def change_points(self) -> float:
        return self.percent(self.worse - self.better)


@dataclass(frozen=True)
class Zone:
    side: str
    level: str
    sections: np.ndarray
    """The indices of its half-way sections."""
    tally: Tally
    call: Call


@dataclass(frozen=True)
class Fused:
    call: Call
    is_mixed: bool
    tally: Tally


def tally_sections(halfway: HalfwayPair, change: np.ndarray) -> list[list[Tally]]:
    """For each section, the right lung's tally and the left's."""
    marks = (True, change > MARKED_ABOVE, change < -MARKED_ABOVE)
    shares = [cell_means(halfway.sides == side) for side in (1, 2)]
    amounts = np.array([[(share * mark).sum(axis=(1, 2)) for mark in marks] for share in shares])
    return [[Tally(*side) for side in section] for section in amounts.transpose(2, 0, 1).tolist()]


def assessable_sections(tallies: list[list[Tally]], is_aligned: np.ndarray, outlines_agree: np.ndarray) -> np.ndarray:
    """Widespread new disease hides the vessels by which alignment is judged. It shows itself by marking one direction
    only, where misalignment marks both alike, so there the lungs' outlines are check enough. If most of the lung
    passes neither test, the registration has failed, and the outlines prove nothing."""
    totals = [sum(section, Tally()) for section in tallies]
    is_one_way = [
        abs(total.change_points) > WIDESPREAD_POINTS
        and min(total.worse, total.better) < abs(total.worse - total.better) / 4
        for total in totals
    ]
    passes, lung = is_aligned | (outlines_agree & is_one_way), np.array([total.lung for total in totals])
    return passes if lung[passes].sum() > lung.sum() / 2 else is_aligned


def section_levels(halfway: HalfwayPair) -> np.ndarray:
    """Each section's index into ``LEVELS``. The three zones hold equal volumes of lung."""
    area = halfway.whole_area.sum(axis=1)
    below = (np.cumsum(area) - area / 2) / area.sum()
    return np.zeros(1, int) if halfway.is_section else 2 - np.minimum(3 * below, 2).astype(int)


def call_zones(
    halfway: HalfwayPair, tallies: list[list[Tally]], is_assessable: np.ndarray, rule: PointsRule
) -> list[Zone]:
    zones, levels = [], section_levels(halfway)
    for number, side in enumerate(SIDES):
        area = halfway.whole_area[:, number]
        if not area.any():
            continue
        for level, name in enumerate((WHOLE_SECTION,) if halfway.is_section else LEVELS):
            sections = np.flatnonzero(levels == level)
            tally = sum((tallies[index][number] for index in sections if is_assessable[index]), Tally())
            # A sliver, such as the tip of a small lung, would turn a few cells into many points.
            is_enough = 4 * tally.lung > LEAST_ASSESSED * max(area[sections].sum(), 0.1 * area.sum())
            zones.append(Zone(side, name, sections, tally, rule.call(tally.change_points) if is_enough else Call()))
    return zones


def fuse(parts: Sequence[tuple[Call, Tally]], rule: PointsRule) -> Fused:
    """Change in any one part decides. Where parts change in both directions, the net change over all of them does."""
    assessed = [(call, tally) for call, tally in parts if call.probabilities]
    total = sum((tally for _, tally in assessed), Tally())
    changed = [call for call, _ in assessed if call.label]
    if len({call.label for call in changed}) > 1:
        return Fused(rule.call(total.change_points), True, total)
    candidates = changed or [call for call, _ in assessed]
    least_stable = min(candidates, key=lambda call: (call.probabilities or (0, 0))[1], default=Call())
    return Fused(least_stable, False, total)
