"""From a CT scan and a radiograph to a case with proposed landmarks."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ildcad.ct.filters import bounding_box
from ildcad.ct.lungs import Lungs, lungs_from_mask, segment_lungs
from ildcad.errors import InputError
from ildcad.io.arrays import array_view
from ildcad.io.cases import ImageLink, fingerprint
from ildcad.io.ct import Scan
from ildcad.io.grid import Grid
from ildcad.io.radiographs import Radiograph
from ildcad.progress import Progress, part, silent
from ildcad.radiograph.chest import Chest
from ildcad.reference.annotation import Annotation
from ildcad.reference.case import Case, Sources
from ildcad.reference.pair import Pair, ct_fingerprint, radiograph_fingerprint
from ildcad.reference.pairing import pairing_cautions, patient_key
from ildcad.reference.projection import coronal_projection
from ildcad.reference.registration import align
from ildcad.reference.silhouette import Silhouette


@dataclass(frozen=True)
class CtInput:
    path: Path
    scan: Scan
    lungs: Lungs
    series: str | None = None

    @staticmethod
    def of(path: Path, scan: Scan, mask: sitk.Image | None = None, series: str | None = None) -> "CtInput":
        if scan.is_section:
            raise InputError("The CT is a single section. Give a scan of the whole chest.")
        return CtInput(
            path, scan, segment_lungs(scan.image) if mask is None else lungs_from_mask(scan.image, mask), series
        )


@dataclass(frozen=True)
class RadiographInput:
    path: Path
    as_read: Radiograph
    chest: Chest
    spacing_mm: tuple[float, float] | None = None


def new_case(folder: Path, ct: CtInput, radiograph: RadiographInput, progress: Progress = silent) -> tuple[Case, Pair]:
    """Align the two images and propose landmarks. Nothing is written."""
    scan, chest, silhouette = ct.scan, radiograph.chest, Silhouette.of(ct.lungs.labels)
    alignment = align(scan.image, silhouette, chest, part(progress, 0, 0.95))
    pair = Pair(chest, silhouette, alignment, coronal_projection(scan.image))

    identities, ct_link = (scan.identity, chest.radiograph.identity), ImageLink(ct.path, ct_fingerprint(scan.image))
    cautions = pairing_cautions(*identities)
    cautions += [f"CT: {caution}" for caution in (*scan.cautions, *ct.lungs.cautions)]
    cautions += [f"Radiograph: {caution}" for caution in chest.cautions if "AP view" not in caution]  # it is modelled
    as_read = radiograph_fingerprint(radiograph.as_read)
    sources = Sources(
        ct_link,
        ct.series,
        ImageLink(radiograph.path, as_read),
        radiograph.spacing_mm,
        chest.radiograph.pose,
        as_read != radiograph_fingerprint(chest.radiograph),
        tuple(pair.pixel_mm.tolist()),
        ct.lungs.carina and tuple(map(float, ct.lungs.carina)),
        patient_key(*identities, ct_link.fingerprint),
        tuple(cautions),
    )
    return Case(folder, sources, Annotation(landmarks=pair.proposed_landmarks(sources.carina))), pair


def stored_lesions(mask: sitk.Image) -> tuple[str, sitk.Image]:
    """A mask on the scan's grid, cropped, and a file name of its own so that undo can go back to an earlier one."""
    inside = array_view(mask) > 0
    if not inside.any():
        raise InputError("The lesion mask has no positive value. Give one that is 0 outside the lesions.")
    box = bounding_box(inside, 0, mask.GetSpacing())
    grid, inside = Grid.of(mask).cropped(box), np.ascontiguousarray(inside[box])
    return f"lesions-{fingerprint(inside, *grid.origin, int(np.count_nonzero(inside)))[:8]}.nrrd", grid.image(inside)
