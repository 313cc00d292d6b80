"""What runs in the worker. Slicer imports this file too, so each job imports its algorithms itself."""

from dataclasses import astuple, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import SimpleITK as sitk

from ildcad.errors import InputError
from ildcad.io.grid import Grid
from ildcad.io.pose import Pose
from ildcad.progress import Progress, part
from ildslicer.worker.shared import Memory, Shared
from ildslicer.worker.snapshot import Snapshot

if TYPE_CHECKING:
    from ildcad.radiograph.detection import Detection

CORONAL = (1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, -1.0, 0.0)
ORIGIN = (0.0, 0.0, -10.0)  # clear of the axial plane in which Slicer loads radiographs and their masks
MAP_PIXEL_MM = 0.45
LEAST_PROBABILITY = 1e-6
UNGRADED = 5


@dataclass(frozen=True)
class Request:
    radiograph: Shared[Snapshot]
    model: Path
    spacing_mm: float
    lungs: Shared[Snapshot] | None
    lungs_pose: Pose | None
    """For lungs that were drawn on the upright image: what stood the radiograph upright."""


@dataclass(frozen=True)
class Result:
    """The images stand upright in a coronal plane."""

    summary: dict[str, Any]
    pose: tuple[bool, ...]
    image: sitk.Image
    window: tuple[float, float]
    probability: sitk.Image
    colours: np.ndarray
    lungs: sitk.Image
    regions: sitk.Image
    reference: sitk.Image | None


_last: Memory["Detection"] = Memory()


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
    request: Request, reference: Shared[Snapshot] | None, is_graded: bool, out: Path | None, progress: Progress
) -> Result:
    """Detect, unless that was just done, and write the results into ``out`` if it is given."""
    from ildcad.radiograph.framing import Box
    from ildcad.report.overlay import colours
    from ildcad.workflows.detect import write_detection

    key = (request, request.model.exists() and request.model.stat().st_mtime_ns)
    detection = _last.recall(key, lambda: _detect(request, part(progress, 0, 0.9)))
    if out:
        progress(0.9, "Writing results")
        write_detection(detection, out)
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
    return Result(
        detection.summary(),
        astuple(radiograph.pose),
        _standing(radiograph.image),
        (low - 0.07 * (high - low), high + 0.07 * (high - low)),
        probability,
        colours(np.linspace(0, 1, 256)) / 255,
        _standing(detection.chest.lungs),
        regions,
        grades,
    )


def _detect(request: Request, progress: Progress) -> "Detection":
    from ildcad.radiograph.detection import detect
    from ildcad.radiograph.model import load_model
    from ildslicer.worker.radiographs import radiograph_from_scene

    progress(0, "Reading the radiograph")
    spacing_mm = (request.spacing_mm, request.spacing_mm) if request.spacing_mm else None
    radiograph = radiograph_from_scene(request.radiograph.load(), spacing_mm)
    lungs = None
    if request.lungs:
        mask = request.lungs.load().in_world()
        if request.lungs_pose:
            mask = sitk.GetImageFromArray(request.lungs_pose.undo(sitk.GetArrayViewFromImage(mask)[0]))
        lungs = radiograph.from_input_grid(mask, "The lung mask")
    try:
        return detect(radiograph, load_model(request.model), lungs, progress)
    except InputError as error:
        raise InputError(str(error).replace("with --lungs", "under Lung fields")) from error


def _standing(image: sitk.Image, step: int = 1) -> sitk.Image:
    pixels = sitk.GetArrayViewFromImage(image)[None, ::step, ::step]
    across, down = (step * size for size in image.GetSpacing())
    return Grid(ORIGIN, (across, down, 1.0), pixels.shape[::-1], CORONAL).image(pixels)
