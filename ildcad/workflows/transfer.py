"""Lesions in a CT scan as a reference standard on the radiograph."""

from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import SimpleITK as sitk

import ildcad
from ildcad.errors import InputError
from ildcad.io.cases import CASE_FILE
from ildcad.io.ct import is_ct, read_ct, read_labels
from ildcad.io.images import is_itk_file, require_existing, write_image
from ildcad.io.output import refuse_existing, result_folder, write_json
from ildcad.io.radiographs import read_mask, read_radiograph
from ildcad.progress import Progress, part, silent
from ildcad.radiograph.chest import find_chest
from ildcad.reference.annotation import ORIGINS
from ildcad.reference.case import REFERENCE_FILE, Case
from ildcad.reference.fit import Fit
from ildcad.reference.landmark_files import read_landmarks, write_landmarks
from ildcad.reference.pair import Pair, read_case_image, read_pair
from ildcad.reference.standard import Standard, mask_rings, reference_standard
from ildcad.report.reference import draw_reference
from ildcad.threads import map_threads

MOSTLY_HIDDEN = 0.75


@dataclass(frozen=True)
class TransferOptions:
    preset: str | None = None
    landmarks: Sequence[Path] = ()
    lungs: Sequence[Path] = ()
    """A mask of the CT's lungs, of the radiograph's, or one of each."""
    spacing_mm: tuple[float, float] | None = None
    series: str | None = None
    dicom: bool = False
    overwrite: bool = False


def transfer_files(
    ct: Path, radiograph: Path, lesions: Path, out: Path, options: TransferOptions, progress: Progress = silent
) -> dict[str, Any]:
    """Write a case folder with the reference standard, and return its ``result.json``."""
    from ildcad.workflows.new_case import CtInput, RadiographInput, new_case, stored_lesions

    refuse_existing(out, options.overwrite)
    for path in (ct, radiograph, lesions, *options.lungs, *options.landmarks):
        require_existing(path)
    masks = {is_itk_file(path) and is_ct(path): path for path in options.lungs}
    if len(masks) < len(options.lungs):
        raise InputError("--lungs takes one mask for the CT and one for the radiograph, not two for the same image.")

    def read_chest() -> RadiographInput:
        as_read = read_radiograph(radiograph, options.spacing_mm)
        chest = find_chest(as_read, read_mask(masks[False], as_read) if False in masks else None)
        return RadiographInput(radiograph, as_read, chest, options.spacing_mm)

    progress(0, "Reading the images")
    with ThreadPoolExecutor(1) as beside:
        chest = beside.submit(read_chest)
        scan = read_ct(ct, options.series)
        mask = beside.submit(lambda: stored_lesions(read_labels(lesions, scan)))
        progress(0.2, "Finding the lungs")
        ct_input = CtInput.of(ct, scan, read_labels(masks[True], scan) if True in masks else None, options.series)
    name, lesion_mask = mask.result()
    case, pair = new_case(out, ct_input, chest.result(), part(progress, 0.6, 0.9))
    # Where nobody has vouched for a doubtful alignment, the case waits for a reader.
    case = case.edited(lesion_mask=name, is_finished=pair.alignment.is_trusted or bool(options.landmarks))
    progress(0.9, "Writing the reference standard")
    return write_case(_with_options(case, pair, options), pair, lesion_mask, options.dicom)


def transfer_case(case: Case, out: Path, options: TransferOptions) -> dict[str, Any]:
    """Draw a saved case's reference standard anew, into its own folder or another. The CT is not needed."""
    refuse_existing(out, options.overwrite)
    pair, name = read_pair(case), case.annotation.lesion_mask
    lesions = read_case_image(case, name) if name else None
    return write_case(replace(_with_options(case, pair, options), folder=out), pair, lesions, options.dicom)


def write_case(case: Case, pair: Pair, lesions: sitk.Image | None, dicom: bool = False) -> dict[str, Any]:
    """Write all of a case folder, or nothing if its landmarks give no usable warp."""
    annotation, chest, fit = case.annotation, pair.chest, pair.fit(case.annotation)
    if fit.faults and not annotation.is_normal:
        raise InputError(" ".join(fit.faults))
    rings = None if lesions is None else mask_rings(lesions)
    standard = reference_standard(annotation, fit.warp, rings, chest.labels, pair.pixel_mm)
    grades, result = chest.radiograph.like(standard.grades), _summary(case, pair, fit, standard)
    with result_folder(case.folder) as folder:
        images = {REFERENCE_FILE: grades, "unclipped.nrrd": chest.radiograph.like(standard.transferred)}
        images = {name: chest.radiograph.on_input_grid(image) for name, image in images.items()}
        images |= {} if lesions is None else {annotation.lesion_mask: lesions}
        jobs: list[Callable[[], None]] = [
            lambda: draw_reference(pair, annotation, rings, standard).save(folder / "overlay.png", compress_level=1),
            lambda: pair.save(folder),
            *(partial(write_image, image, folder / name) for name, image in images.items()),
        ]
        map_threads(lambda job: job(), jobs)
        if dicom:
            from ildcad.export.radiograph import export_reference

            export_reference(chest, grades, case.sources.radiograph.path, folder / "dicom")
        write_landmarks(annotation.landmarks, fit.errors_mm, pair, folder / "landmarks.csv")
        write_json(result, folder / "result.json")
        if is_new := not (case.folder / CASE_FILE).exists():
            case.save(folder)
    if not is_new:  # last, so that a case is never marked finished beside an older reference standard
        case.save()
    return result


def _with_options(case: Case, pair: Pair, options: TransferOptions) -> Case:
    annotation = replace(case.annotation, preset=options.preset or case.annotation.preset)
    if options.landmarks:
        grid = pair.chest.radiograph.input_grid
        if case.sources.given_spacing_mm:  # Slicer, where markups are placed, knows only the file's own spacing
            grid = read_radiograph(case.sources.radiograph.path).input_grid
        annotation = replace(annotation, landmarks=read_landmarks(options.landmarks, pair, grid))
    return replace(case, annotation=annotation)


def _summary(case: Case, pair: Pair, fit: Fit, standard: Standard) -> dict[str, Any]:
    annotation, cautions = case.annotation, [*case.sources.cautions, *fit.cautions]
    if not annotation.is_finished:
        cautions.append("The case is not finished, so manifests leave it out. Review and finish it in ILD Annotate.")
    if standard.hidden_share > MOSTLY_HIDDEN:
        cautions.append("Most of the lesions lie outside the lung fields, and are not in the reference standard.")
    origins = Counter(outline.origin for outline in annotation.outlines if outline.is_accepted)
    # A proposed landmark comes from the alignment, so its error says nothing about that.
    placed = zip(annotation.landmarks, fit.errors_mm, strict=True)
    errors = [error for landmark, error in placed if error is not None and not landmark.is_proposed]
    return {
        "preset": annotation.preset,
        "is_finished": annotation.is_finished,
        "is_normal": annotation.is_normal,
        "abnormal_cm2": round(sum(standard.areas_cm2.values()), 1),
        "areas_cm2": {name: round(area, 1) for name, area in standard.areas_cm2.items()},
        "hidden_percent": round(100 * standard.hidden_share, 1),
        "correlation": pair.alignment.correlation,
        "landmarks": len(annotation.landmarks),
        "mean_landmark_error_mm": round(sum(errors) / len(errors), 1) if errors else None,
        "outlines": {origin: origins[origin] for origin in ORIGINS},
        "cautions": cautions,
        "notes": [ildcad.RESEARCH_USE],
        "version": ildcad.__version__,
    }
