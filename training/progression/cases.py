"""One simulated pair, taken through the same steps as a user's, beside its truth."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from ildcad.errors import InputError
from ildcad.io.ct import scan_from_image
from ildcad.io.grid import Grid
from ildcad.progression.alignment import AlignedPair, align
from ildcad.progression.evidence import cell_means
from ildcad.progression.halfway import HalfwayPair
from ildcad.progression.section_features import SectionFeatures, section_features
from ildcad.simulation.pairs import CHANGED, DISEASED, SIDE, Course, SimulatedScan, simulate_course
from training.progression.scenarios import random_visits
from training.progression.sources import Source

LEVEL_ERROR_MM = 2.5  # how far apart two sections are when a reader picks them as the same level


@dataclass(frozen=True)
class Case:
    patient: str
    kind: str
    direction: int
    """1 if the changed lung gets worse, and -1 if it gets better."""
    halfway: HalfwayPair
    is_aligned: np.ndarray
    outlines_agree: np.ndarray
    lung: np.ndarray
    """The share of each half-way cell that is truly lung."""
    changed: np.ndarray
    diseased: tuple[np.ndarray, np.ndarray]
    sections: dict[str, tuple[int, SectionFeatures]]
    """The half-way index and the paper's features of each level."""

    def true_points(self, sections: np.ndarray | list[int], within: np.ndarray | bool = True) -> float:
        changed, lung = ((part * within)[sections].sum() for part in (self.changed, self.lung))
        return float(100 * self.direction * changed / max(lung, 1))


def simulate_cases(
    source: Source, kind: str, course: Course, rng: np.random.Generator, is_slab: bool = False
) -> list[Case]:
    """The pair of volumes, then pairs of single sections cut from it. A slab is given its true lung masks."""
    direction = int(rng.choice((1, -1)))
    scans = simulate_course(source.ct, source.lungs, course, random_visits(rng), int(rng.integers(2**31)))[::direction]

    def aligned(first: SimulatedScan, second: SimulatedScan) -> AlignedPair:
        masks = (first.lungs, second.lungs) if is_slab else (None, None)
        return align(scan_from_image(first.ct), scan_from_image(second.ct), masks)

    pair = aligned(*scans)
    cases = [_case(source.patient, kind, direction, pair, scans)]
    for index, _ in list(cases[0].sections.values())[:: 2 if is_slab else 1]:
        baseline_z = pair.baseline_z_mm[index]
        followup_z = 2 * pair.halfway.grid.axis(2)[index] - baseline_z + rng.normal(0, LEVEL_ERROR_MM)
        cut = [_slice(scan, z_mm) for scan, z_mm in zip(scans, (baseline_z, followup_z), strict=True)]
        try:
            cases.append(_case(source.patient, kind, direction, aligned(*cut), cut))
        except InputError as error:
            print(f"{source.patient}: a pair of sections is left out. {error}")
    return cases


def _slice(scan: SimulatedScan, z_mm: float) -> SimulatedScan:
    index = int(np.abs(Grid.of(scan.ct).axis(2) - z_mm).argmin())
    return SimulatedScan(scan.ct[:, :, index : index + 1], scan.labels[:, :, index : index + 1])


def _case(patient: str, kind: str, direction: int, pair: AlignedPair, scans: Sequence[SimulatedScan]) -> Case:
    warps = (pair.registration.baseline_halfway, pair.registration.followup_halfway)
    labels = [
        sitk.GetArrayFromImage(warp(scan.labels, pair.halfway.grid, labels=True)) * pair.halfway.covered
        for warp, scan in zip(warps, scans, strict=True)
    ]
    lung, changed, diseased = (
        [cell_means(each & bit > 0).astype("f2") for each in labels] for bit in (SIDE, CHANGED, DISEASED)
    )
    sections = {
        level: (index, section_features(images, 0))
        for level, z_mm in pair.levels_mm().items()
        if (index := pair.section_index(z_mm)) is not None and (images := pair.section(z_mm)).lungs.any()
    }
    shares = [first.astype(np.float32) / 2 + second / 2 for first, second in (lung, changed)]
    truth = (shares[0], shares[1], (diseased[0], diseased[1]))
    return Case(patient, kind, direction, pair.halfway, pair.is_aligned, pair.outlines_agree, *truth, sections)
