"""A radiograph's results as DICOM."""

from copy import deepcopy
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from pydicom import uid

from ildcad.export.pixel_objects import (
    Segment,
    lung_segments,
    parametric_map,
    secondary_capture,
    segmentation,
    write_objects,
)
from ildcad.export.source import Source, place, radiograph_source
from ildcad.export.structured_report import Finding, score, structured_report
from ildcad.radiograph.chest import Chest
from ildcad.radiograph.detection import NOTES, Detection
from ildcad.radiograph.subtlety import SUBTLETIES
from ildcad.report.overlay import draw_overlay

LESION_ABOVE = 0.5


def export_detection(detection: Detection, image: Path, folder: Path) -> None:
    """Write ``segmentation``, ``probability``, ``overlay`` and ``report`` (.dcm) for the DICOM radiograph ``image``."""
    source, chest = radiograph_source(image), detection.chest
    probability = _as_stored(chest, detection.probability)
    lesions = Segment(f"Abnormal (probability over {LESION_ABOVE})", probability > LESION_ABOVE)
    findings = [Finding("both lungs", {"Image score": score(detection.score)}, comments=(*chest.cautions, *NOTES))]
    findings += [
        Finding(r.name, {"Region score": score(r.score)}, r.side)
        for r in detection.region_scores
        if r.score is not None
    ]
    objects = {
        "segmentation": segmentation(
            source, [*lung_segments(_as_stored(chest, chest.lungs)), lesions], "ILD lungs and lesions"
        ),
        "probability": parametric_map(_placed(source, chest), probability, "Probability of abnormality"),
        "overlay": secondary_capture(source, draw_overlay(detection), "ILD probability overlay", ("L", "F")),
        "report": structured_report([source], findings, "ILD scores"),
    }
    write_objects(objects, folder)


def export_reference(chest: Chest, grades: sitk.Image, image: Path, folder: Path) -> None:
    """Write ``segmentation.dcm``: the lungs, and a segment for each subtlety in ``grades``, which lies on the chest."""
    stored = _as_stored(chest, grades)
    lesions = [Segment(f"Abnormal, {name}", stored == grade, is_automatic=False) for grade, name in SUBTLETIES.items()]
    segments = [*lung_segments(_as_stored(chest, chest.lungs)), *lesions]
    write_objects({"segmentation": segmentation(radiograph_source(image), segments, "ILD reference standard")}, folder)


def _as_stored(chest: Chest, result: sitk.Image) -> np.ndarray:
    return chest.radiograph.pose.undo(sitk.GetArrayFromImage(result))[None]


def _placed(source: Source, chest: Chest) -> Source:
    """A parametric map needs a position, which a radiograph lacks. It gets the one that ITK and Slicer assume."""
    image, grid = deepcopy(source.images[0]), chest.radiograph.input_grid
    directions = np.reshape(grid.direction, (3, 3)).T[:2].ravel() if len(grid.size) == 3 else (1, 0, 0, 0, 1, 0)
    place(image, (*grid.origin, 0)[:3], list(directions), grid.spacing[:2], 1.0)
    image.FrameOfReferenceUID = uid.generate_uid(None)
    return Source([image])
