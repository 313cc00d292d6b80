"""Everything about an aligned pair that does not depend on the strategy or on where the sections lie."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from ildcad.ct.lungs import lungs_from_mask, segment_lungs
from ildcad.ct.registration import Registration
from ildcad.io.ct import Scan
from ildcad.progress import Progress, silent
from ildcad.progression import cautions
from ildcad.progression.alignment import AlignedPair
from ildcad.progression.evidence import cell_means, gather_evidence
from ildcad.progression.fusion import Tally, Zone, assessable_sections, call_zones, section_levels, tally_sections
from ildcad.progression.halfway import halfway_pair
from ildcad.progression.maps import MARKED_ABOVE, Maps, draw_maps
from ildcad.progression.measures import Densitometry, densitometry
from ildcad.progression.model import ProgressionModel, load_model
from ildcad.progression.native import NativeSpace
from ildcad.threads import map_threads, one_blas_thread


@dataclass(frozen=True)
class Analysis:
    maps: Maps
    tallies: list[list[Tally]]
    is_assessable: np.ndarray
    """For each half-way section, as are the tallies."""
    zones: list[Zone]
    spaces: tuple[NativeSpace, NativeSpace]
    extents: tuple[sitk.Image, sitk.Image]
    """Each scan's mask of disease, on its own grid."""
    measured: tuple[Densitometry, Densitometry]
    cautions: list[str]


def analyse(pair: AlignedPair, model: ProgressionModel, progress: Progress = silent) -> Analysis:
    halfway = pair.halfway
    progress(0, "Matching density, sharpness and noise")
    evidence = gather_evidence(halfway)
    progress(0.5, "Mapping change")
    maps = draw_maps(halfway, evidence, model.networks)
    tallies = tally_sections(halfway, maps.change)

    progress(0.7, "Measuring")
    levels = (cell_means(halfway.covered) > 0.5) * (1 + section_levels(halfway)).astype(np.uint8)[:, None, None]

    def measure(scan: int) -> tuple[NativeSpace, sitk.Image, Densitometry]:
        space = NativeSpace.of(halfway, pair.registration.swapped() if scan else pair.registration, pair.masks[scan])
        extent = space.percent(maps.disease[scan], above=100 * MARKED_ABOVE)
        return space, extent, densitometry(pair.scans[scan].image, space, levels, extent)

    spaces, extents, measured = zip(*map_threads(measure, (0, 1)), strict=True)
    is_assessable = assessable_sections(tallies, pair.is_aligned, pair.outlines_agree)
    zones = call_zones(halfway, tallies, is_assessable, model.rule)
    return Analysis(
        maps, tallies, is_assessable, zones, spaces, extents, measured, _cautions(pair, is_assessable, measured)
    )


@one_blas_thread()
def disease_extent(scan: Scan, lungs: sitk.Image | None = None, model: ProgressionModel | None = None) -> sitk.Image:
    """The mask of disease in one scan, on the grid of ``scan.image``."""
    mask = (segment_lungs(scan.image) if lungs is None else lungs_from_mask(scan.image, lungs)).labels
    registration = Registration.with_itself(mask)
    halfway = halfway_pair((scan, scan), (mask, mask), registration)
    maps = draw_maps(halfway, gather_evidence(halfway), (model or load_model()).networks)
    return NativeSpace.of(halfway, registration, mask).percent(maps.disease[0], above=100 * MARKED_ABOVE)


def _cautions(pair: AlignedPair, is_assessable: np.ndarray, measured: tuple[Densitometry, Densitometry]) -> list[str]:
    found = list(pair.cautions)
    if pair.halfway.is_section:
        found.append("Single sections show the same anatomy only roughly, and cannot show how deep the breath was.")
    else:
        found += cautions.coverage_cautions(measured) + cautions.volume_cautions(measured)
        area = np.count_nonzero(pair.halfway.sides, axis=(1, 2))
        is_poor = ~is_assessable & (area > 0.1 * area.max())
        if is_poor.any():
            levels = cautions.z_ranges(pair.baseline_z_mm, is_poor)
            found.append(f"The scans could not be aligned at {levels} of the baseline. No verdict rests on that part.")
    found += cautions.contrast_cautions(pair.scans, pair.masks)
    for name, scan, mask in zip(cautions.SCANS, pair.scans, pair.masks, strict=True):
        found += cautions.effusion_cautions(name, scan, mask)
    return found
