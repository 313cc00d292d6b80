"""What runs in the worker. Slicer imports this file too, so each job imports its algorithms itself."""

from dataclasses import astuple, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import SimpleITK as sitk

from ildcad.errors import InputError
from ildcad.io.grid import CORONAL, Grid
from ildcad.io.output import result_folder
from ildcad.io.pose import Pose
from ildcad.progress import Progress, part
from ildcad.radiograph.subtlety import UNGRADED
from ildslicer.worker.shared import Memory, Shared, StampedFile
from ildslicer.worker.snapshot import Snapshot, Voxels

if TYPE_CHECKING:
    from ildcad.radiograph.detection import Detection

ORIGIN = (0.0, 0.0, -10.0)  # clear of the axial plane in which Slicer loads radiographs and their masks
MAP_PIXEL_MM = 0.45
LEAST_PROBABILITY = 1e-6


@dataclass(frozen=True)
class Request:
    radiograph: Shared[Snapshot]
    model: StampedFile
    spacing_mm: float
    lungs: Shared[Snapshot] | None
    lungs_pose: Pose | None
    """For lungs that were drawn on the upright image: what stood the radiograph upright."""


@dataclass(frozen=True)
class Result:
    """The images stand upright in a coronal plane."""

    summary: dict[str, Any]
    pose: tuple[bool, ...]
    grid: Grid
    image: Voxels | None
    """None if the volume in the scene already holds these very pixels."""
    window: tuple[float, float]
    probability: sitk.Image
    colours: np.ndarray
    lungs: sitk.Image
    regions: sitk.Image
    reference: sitk.Image | None


_last: Memory[tuple["Detection", Path | None]] = Memory()


def warm_up(progress: Progress) -> None:
    import ildcad.workflows.detect  # noqa: F401
    from ildcad.radiograph.lung_fields import shipped_network
    from ildcad.radiograph.model import load_model

    shipped_network()
    load_model()


def make_example(progress: Progress) -> tuple[sitk.Image, sitk.Image]:
    """A phantom's radiograph, and where its disease is."""
    from ildcad.simulation.radiograph import phantom_patient

    progress(0.1, "Generating a phantom")
    patient = phantom_patient()
    return patient.radiograph, sitk.Cast(patient.lesions, sitk.sitkUInt8) * UNGRADED


def analyse(
    request: Request,
    reference: Shared[Snapshot] | None,
    is_graded: bool,
    export: tuple[Path, str] | None,
    progress: Progress,
) -> Result:
    """Detect, unless that was just done, and write the results if ``export`` gives a folder and the case's name."""
    from ildcad.radiograph.framing import Box
    from ildcad.report.overlay import colours

    detection, dicom_file = _last.recall(request, lambda: _detect(request, part(progress, 0, 0.9)))
    if export:
        progress(0.9, "Writing results")
        _export(detection, dicom_file, *export)
    radiograph = detection.chest.radiograph
    grades = None
    if reference:
        placed = radiograph.from_input_grid(reference.load().in_world(), "The reference")
        values = sitk.GetArrayViewFromImage(placed)
        is_graded = is_graded and values.max() <= UNGRADED
        grades = _standing(radiograph.like((values if is_graded else (values > 0) * UNGRADED).astype(np.uint8)))
    chest = radiograph.pixels[Box.around(detection.chest.labels).slices]
    low, high = np.quantile(chest[::8, ::8], (0.002, 0.998)).tolist()
    coarse = max(1, int(MAP_PIXEL_MM / max(radiograph.image.GetSpacing())))  # The map is smooth, so this loses nothing.
    regions = _standing(detection.regions, coarse)
    # The views take exactly 0 to mean outside the lungs.
    probability = sitk.Mask(sitk.Maximum(_standing(detection.probability, coarse), LEAST_PROBABILITY), regions)
    grid, stored = _coronal(radiograph.image), request.radiograph.load().voxels.array
    is_as_in_scene = stored.shape == grid.shape and np.array_equal(stored[0, ::5, ::5], radiograph.pixels[::5, ::5])
    return Result(
        detection.summary(),
        astuple(radiograph.pose),
        grid,
        None if is_as_in_scene else Voxels(radiograph.pixels[None], grid, radiograph),
        (low - 0.07 * (high - low), high + 0.07 * (high - low)),
        probability,
        colours(np.linspace(0, 1, 256)) / 255,
        _standing(detection.chest.lungs),
        regions,
        grades,
    )


def _detect(request: Request, progress: Progress) -> tuple["Detection", Path | None]:
    from ildcad.radiograph.detection import detect
    from ildcad.radiograph.model import load_model
    from ildslicer.worker.radiographs import radiograph_and_file

    progress(0, "Reading the radiograph")
    spacing_mm = (request.spacing_mm, request.spacing_mm) if request.spacing_mm else None
    radiograph, dicom_file = radiograph_and_file(request.radiograph.load(), spacing_mm)
    lungs = None
    if request.lungs:
        mask = request.lungs.load().in_world()
        if request.lungs_pose:
            mask = sitk.GetImageFromArray(request.lungs_pose.undo(sitk.GetArrayViewFromImage(mask)[0]))
        lungs = radiograph.from_input_grid(mask, "The lung mask")
    try:
        return detect(radiograph, load_model(request.model.path), lungs, progress), dicom_file
    except InputError as error:
        raise InputError(str(error).replace("with --lungs", "under Lung fields")) from error


def _export(detection: "Detection", dicom_file: Path | None, out: Path, name: str) -> None:
    from ildcad.report.radiograph import write_radiograph_report
    from ildcad.workflows.detect import write_detection

    with result_folder(out) as folder:
        write_detection(detection, folder)
        write_radiograph_report(detection, name, folder / "report.pdf")
        if dicom_file:
            from ildcad.export.radiograph import export_detection

            export_detection(detection, dicom_file, folder / "dicom")


def _coronal(image: sitk.Image, step: int = 1) -> Grid:
    across, down = (step * size for size in image.GetSpacing())
    columns, rows = (len(range(0, length, step)) for length in image.GetSize())
    return Grid(ORIGIN, (across, down, 1.0), (columns, rows, 1), CORONAL)


def _standing(image: sitk.Image, step: int = 1) -> sitk.Image:
    return _coronal(image, step).image(sitk.GetArrayViewFromImage(image)[None, ::step, ::step])
