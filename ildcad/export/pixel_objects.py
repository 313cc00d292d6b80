"""Segmentations, parametric maps and secondary captures."""

import logging
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import highdicom as hd
import numpy as np
from PIL import Image
from pydicom.dataset import Dataset
from pydicom.sr.coding import Code

import ildcad
from ildcad.export.source import Source

LUNG = Code("39607008", "SCT", "Lung")
RIGHT_LUNG, LEFT_LUNG = Code("3341006", "SCT", "Right lung"), Code("44029006", "SCT", "Left lung")
ANATOMY = Code("123037004", "SCT", "Anatomical Structure")
ABNORMALITY = Code("49755003", "SCT", "Morphologically Abnormal Structure")
LESION = Code("52988006", "SCT", "Lesion")
ALGORITHM_FAMILY = Code("123110", "DCM", "Artificial Intelligence")
NO_UNITS = Code("1", "UCUM", "no units")
MAP_STEPS = 1000

# highdicom quotes any name that it finds oddly formed, and no name may reach a log.
warnings.filterwarnings("ignore", module=r"highdicom\.")
logging.getLogger("highdicom").setLevel(logging.ERROR)
# Its successor is not in highdicom 0.27, which Slicer bundles.
warnings.filterwarnings("ignore", "Arguments 'window_center'")


@dataclass(frozen=True)
class Segment:
    label: str
    mask: np.ndarray
    """Frames x rows x columns of the source."""
    kind: Code = LESION
    colour: tuple[int, int, int] = (230, 85, 30)
    is_automatic: bool = True


def lung_segments(labels: np.ndarray) -> list[Segment]:
    return [
        Segment(RIGHT_LUNG.meaning, labels == 1, RIGHT_LUNG, (90, 170, 230)),
        Segment(LEFT_LUNG.meaning, labels == 2, LEFT_LUNG, (120, 200, 130)),
    ]


def segmentation(source: Source, segments: Sequence[Segment], description: str, offset: int = 1) -> Dataset:
    """Binary segments, which may overlap. Empty ones are left out."""
    segments = [segment for segment in segments if segment.mask.any()]
    algorithm = hd.AlgorithmIdentificationSequence("ildcad", ALGORITHM_FAMILY, ildcad.__version__)
    descriptions = [
        hd.seg.SegmentDescription(
            number,
            segment.label,
            ABNORMALITY if segment.kind == LESION else ANATOMY,
            segment.kind,
            "AUTOMATIC" if segment.is_automatic else "SEMIAUTOMATIC",
            algorithm,
            anatomic_regions=[LUNG] if segment.kind == LESION else None,
            display_color=hd.color.CIELabColor.from_rgb(*segment.colour),
        )
        for number, segment in enumerate(segments, 1)
    ]
    series = source.new_series(offset, description)
    result = hd.seg.Segmentation(source.images, _combined(segments), "BINARY", descriptions, **series)
    if not source.frames:
        result.PatientOrientation = source.images[0].get("PatientOrientation")
    return result


def _combined(segments: Sequence[Segment]) -> np.ndarray:
    """A label map, unless they overlap: highdicom checks a stack of masks with eight bytes a voxel."""
    labels = np.zeros(segments[0].mask.shape, np.uint8)
    for number, segment in enumerate(segments, 1):
        np.putmask(labels, segment.mask, number)
    if np.count_nonzero(labels) == sum(np.count_nonzero(segment.mask) for segment in segments):
        return labels
    return np.moveaxis(np.stack([segment.mask for segment in segments]), 0, -1)


def parametric_map(source: Source, values: np.ndarray, quantity: str, lowest: float = 0, scale: float = 1) -> Dataset:
    """Frames x rows x columns that run from ``lowest`` to 1 once scaled, in steps of a thousandth.

    The source needs a position.
    """
    top = round(MAP_STEPS * (1 - lowest))
    mapping = hd.pm.RealWorldValueMapping(quantity[:16].upper(), quantity, NO_UNITS, (0, top), 1 / MAP_STEPS, lowest)
    stored = np.empty(values.shape, np.uint16)
    for target, frame in zip(stored, values, strict=True):
        target[:] = np.rint((frame * np.float32(scale) - np.float32(lowest)) * MAP_STEPS)
    return hd.pm.ParametricMap(
        source.images,
        stored,
        contains_recognizable_visual_features=False,
        real_world_value_mappings=[mapping],
        window_center=top / 2,
        window_width=top,
        **source.new_series(2, quantity),
    )


def secondary_capture(source: Source, picture: Image.Image, description: str, orientation: tuple[str, str]) -> Dataset:
    """A colour picture that any viewer shows."""
    arguments = source.new_series(3, description)
    capture = hd.sc.SCImage.from_ref_dataset(
        source.images[0],
        np.asarray(picture.convert("RGB")),
        "RGB",
        8,
        "PATIENT",
        patient_orientation=orientation,
        **arguments,
    )
    capture.copy_patient_and_study_information(source.images[0])
    capture.BurnedInAnnotation = "NO"  # of the patient's identity
    capture.SourceImageSequence = hd.ReferencedImageSequence(source.images[:1])
    return capture


def write_objects(objects: dict[str, Dataset], folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for name, dataset in objects.items():
        dataset.SpecificCharacterSet = "ISO_IR 192"
        if "Rows" in dataset:
            dataset.BodyPartExamined = "CHEST"
        dataset.save_as(folder / f"{name}.dcm", enforce_file_format=True)
