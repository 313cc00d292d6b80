"""What runs in the worker. Slicer imports this file too, so each job imports its algorithms itself."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from ildcad.errors import InputError
from ildcad.io.cases import DamagedCaseError, MovedImageError
from ildcad.io.ct import read_ct
from ildcad.io.grid import Grid
from ildcad.io.images import is_itk_file, write_image
from ildcad.io.output import result_folder
from ildcad.io.radiographs import Radiograph, radiograph_from_image, read_radiograph
from ildcad.progress import Progress, part
from ildcad.reference.annotation import Outline
from ildcad.reference.case import Case, read_case
from ildcad.reference.pair import (
    Pair,
    ct_fingerprint,
    radiograph_fingerprint,
    read_case_image,
    read_case_scan,
    read_pair,
    relocated,
)
from ildcad.reference.polygons import Rings
from ildcad.reference.standard import mask_rings
from ildslicer.worker.shared import Memory, Shared
from ildslicer.worker.snapshot import Snapshot, Voxels


@dataclass(frozen=True)
class Lesions:
    name: str
    mask: sitk.Image
    rings: Rings


@dataclass(frozen=True)
class Opened:
    case: Case
    pair: Pair
    ct: Voxels
    lesions: Lesions | None = None


@dataclass(frozen=True)
class Obstacle:
    """Why a case did not open, where the reader can mend it."""

    message: str
    moved_image: str = ""
    """``CT`` or ``radiograph``. Empty if the case file is damaged."""


_disease: Memory[sitk.Image] = Memory()


def warm_up(progress: Progress) -> None:
    import ildcad.workflows.new_case
    import ildcad.workflows.transfer  # noqa: F401
    from ildcad.radiograph.lung_fields import shipped_network

    shipped_network()


def make_example(progress: Progress) -> tuple[sitk.Image, sitk.Image, sitk.Image]:
    from ildcad.simulation.disease import Disease
    from ildcad.simulation.radiograph import phantom_patient

    progress(0.1, "Generating a phantom")
    patient = phantom_patient(Disease("reticulation", "basal", extent=0.14, severity=0.9))
    return patient.ct, patient.radiograph, patient.ct_lesions


def start_case(ct: Shared[Snapshot], radiograph: Shared[Snapshot], folder: Path, progress: Progress) -> Opened:
    """An image is linked if a file holds it just as the scene does. Otherwise the case gets a copy."""
    from ildcad.radiograph.chest import find_chest
    from ildcad.workflows.new_case import CtInput, RadiographInput, new_case
    from ildslicer.worker.radiographs import radiograph_from_scene
    from ildslicer.worker.scans import scan_from_scene

    progress(0, "Finding the lungs")
    film, volume = radiograph.load(), ct.load()
    as_read, scan, copies = radiograph_from_scene(film), scan_from_scene(volume, "The CT"), {}
    if not (film_path := _radiograph_file(film.source_file, as_read)):
        copy = radiograph_from_image(as_read.image)
        as_read, film_path = replace(as_read, input_grid=copy.input_grid, pose=copy.pose), folder / "radiograph.nrrd"
        copies[film_path.name] = as_read.image
    chest = RadiographInput(film_path, as_read, find_chest(as_read))
    if not (ct_path := _ct_file(volume.source_file, scan.image)):
        ct_path = folder / "ct.nrrd"
        copies[ct_path.name] = scan.image
    case, pair = new_case(folder, CtInput.of(ct_path, scan), chest, part(progress, 0.5, 0.8))
    progress(0.8, "Saving the case")
    with result_folder(folder) as staging:
        for name, image in copies.items():
            write_image(image, staging / name, compress=False)  # noisy images shrink little, and slowly
        pair.save(staging)
        case.save(staging)
    return Opened(case, pair, Voxels.of(scan.image))


def _radiograph_file(path: Path | None, in_scene: Radiograph) -> Path | None:
    with suppress(InputError):
        if path and radiograph_fingerprint(read_radiograph(path)) == radiograph_fingerprint(in_scene):
            return path
    return None


def _ct_file(path: Path | None, in_scene: sitk.Image) -> Path | None:
    """A DICOM series is never linked: Slicer's database may hold it anywhere, and may place its slices differently."""
    with suppress(InputError):
        if path and is_itk_file(path) and ct_fingerprint(read_ct(path).image) == ct_fingerprint(in_scene):
            return path
    return None


def open_case(folder: Path, located: dict[str, Path], progress: Progress) -> Opened | Obstacle:
    """``located`` gives new paths for the ``CT`` or the ``radiograph``."""
    progress(0.1, "Opening the case")
    try:
        case = relocated(read_case(folder), located.get("CT"), located.get("radiograph"))
        pair, scan = read_pair(case), read_case_scan(case)
    except MovedImageError as error:
        return Obstacle(error.cause, error.kind)
    except DamagedCaseError as error:
        return Obstacle(error.cause)
    if located:
        case.save()
    if not (name := case.annotation.lesion_mask):
        return Opened(case, pair, Voxels.of(scan.image))
    mask = read_case_image(case, name)
    return Opened(case, pair, Voxels.of(scan.image), Lesions(name, mask, mask_rings(mask)))


def add_lesions(mask: Snapshot, ct_grid: Grid, folder: Path, progress: Progress) -> Lesions:
    from ildcad.io.ct import Scan
    from ildcad.workflows.new_case import stored_lesions

    progress(0.1, "Copying the segmentation")
    scan = Scan(ct_grid.place(sitk.Image(ct_grid.size, sitk.sitkUInt8)), ct_grid)
    name, image = stored_lesions(scan.from_input_grid(mask.in_world(), "The segmentation"))
    write_image(image, folder / name)
    return Lesions(name, image, mask_rings(image))


def propose(case: Case, levels_mm: np.ndarray, progress: Progress) -> tuple[Outline, ...]:
    from ildcad.progression.analysis import disease_extent
    from ildcad.reference.slices import propose_outlines

    progress(0.1, "Looking for disease in the CT")
    disease = _disease.recall(case.sources.ct.fingerprint, lambda: disease_extent(read_case_scan(case)))
    progress(0.9, "Tracing outlines")
    return propose_outlines(disease, levels_mm)


def finish(case: Case, dicom: bool, progress: Progress) -> dict[str, Any]:
    from ildcad.workflows.transfer import TransferOptions, transfer_case

    progress(0.1, "Writing the reference standard")
    return transfer_case(case, case.folder, TransferOptions(dicom=dicom, overwrite=True))
