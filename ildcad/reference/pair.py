"""A CT scan and a radiograph once they are aligned: the part of a case that the reader does not change."""

from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ildcad.errors import InputError
from ildcad.io.arrays import array_view
from ildcad.io.cases import fingerprint
from ildcad.io.ct import MAX_VOXELS, Scan, read_ct
from ildcad.io.grid import Grid
from ildcad.io.images import read_itk, write_image
from ildcad.io.pose import Pose
from ildcad.io.radiographs import Radiograph, read_radiograph
from ildcad.radiograph.chest import Chest
from ildcad.reference.alignment import Alignment
from ildcad.reference.annotation import Annotation
from ildcad.reference.case import LUNGS_FILE, Case
from ildcad.reference.fit import Fit, fit_warp
from ildcad.reference.landmarks import Landmark, propose_landmarks
from ildcad.reference.silhouette import Silhouette

CT_LUNGS_FILE, ALIGNMENT_FILE, PROJECTION_FILE = "ct-lungs.nrrd", "alignment.nrrd", "projection.nrrd"


@dataclass(frozen=True)
class Pair:
    chest: Chest
    lungs: Silhouette
    alignment: Alignment
    projection: sitk.Image

    @property
    def pixel_mm(self) -> np.ndarray:
        """The radiograph's, (across, down)."""
        return self.chest.pixel_mm[::-1]

    def fit(self, annotation: Annotation) -> Fit:
        return fit_warp(annotation.landmarks, self.alignment, self.lungs, annotation.preset)

    def proposed_landmarks(self, carina: tuple[float, ...] | None) -> tuple[Landmark, ...]:
        return propose_landmarks(self.lungs, carina, self.alignment, self.pixel_mm * self.chest.lungs.GetSize())

    def save(self, folder: Path) -> None:
        write_image(self.chest.radiograph.on_input_grid(self.chest.lungs), folder / LUNGS_FILE)
        write_image(self.lungs.grid.image(self.lungs.labels), folder / CT_LUNGS_FILE)
        write_image(self.alignment.image(), folder / ALIGNMENT_FILE, compress=False)
        write_image(self.projection, folder / PROJECTION_FILE, compress=False)


def ct_fingerprint(ct: sitk.Image) -> str:
    return fingerprint(array_view(ct), *ct.GetOrigin(), *ct.GetSpacing())


def radiograph_fingerprint(radiograph: Radiograph) -> str:
    """Of a radiograph as it was read."""
    return fingerprint(radiograph.pose.undo(radiograph.pixels))


def read_case_scan(case: Case) -> Scan:
    scan = read_ct(case.sources.ct.existing("CT"), case.sources.series)
    case.sources.ct.require_same("CT", ct_fingerprint(scan.image))
    return scan


def read_case_image(case: Case, name: str) -> sitk.Image:
    if not (case.folder / name).is_file():
        raise InputError(f"The case {case.folder.name} has lost its {name}. Restore it from a backup.")
    return read_itk(case.folder / name, MAX_VOXELS)


def read_pair(case: Case) -> Pair:
    """The radiograph exactly as it stood when the case was made, whatever the lung-field network would now say."""
    sources = case.sources
    radiograph = read_radiograph(sources.radiograph.existing("radiograph"), sources.given_spacing_mm)
    sources.radiograph.require_same("radiograph", radiograph_fingerprint(radiograph))
    poses = (Pose(*choices) for choices in product((False, True), repeat=3))
    radiograph = radiograph.posed(
        next(p for p in poses if radiograph.pose.then(p) == sources.pose), sources.is_negative
    )
    radiograph.image.SetSpacing(sources.pixel_mm)
    fields, lungs = array_view(read_case_image(case, LUNGS_FILE)), read_case_image(case, CT_LUNGS_FILE)
    if fields.squeeze().shape != radiograph.input_grid.shape:
        raise InputError(f"The case's {LUNGS_FILE} is not the size of its radiograph. Restore it from a backup.")
    chest = Chest(radiograph, radiograph.like(sources.pose.apply(fields.squeeze())))
    alignment = read_case_image(case, ALIGNMENT_FILE)
    if not alignment.HasMetaDataKey("correlation"):
        raise InputError(f"The case's {ALIGNMENT_FILE} was replaced by another image. Restore it from a backup.")
    silhouette = Silhouette(sitk.GetArrayFromImage(lungs), Grid.of(lungs))
    return Pair(chest, silhouette, Alignment.of(alignment), read_case_image(case, PROJECTION_FILE))


def relocated(case: Case, ct: Path | None, radiograph: Path | None, series: str | None = None) -> Case:
    """The case with new paths for its images. Reading them checks that they are the same images."""
    sources = case.sources
    ct_link = replace(sources.ct, path=ct or sources.ct.path)
    radiograph_link = replace(sources.radiograph, path=radiograph or sources.radiograph.path)
    return replace(
        case, sources=replace(sources, ct=ct_link, radiograph=radiograph_link, series=series or sources.series)
    )
