"""CT slices as DICOM describes them, one to a file or many."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from pydicom import Dataset

from ildcad.errors import InputError
from ildcad.io.dicom import DicomFile
from ildcad.io.hounsfield import AIR_HU, to_int16, without_padding

FUNCTIONAL_GROUPS = {
    "ImagePositionPatient": "PlanePositionSequence",
    "ImageOrientationPatient": "PlaneOrientationSequence",
    "PixelSpacing": "PixelMeasuresSequence",
    "SliceThickness": "PixelMeasuresSequence",
    "RescaleSlope": "PixelValueTransformationSequence",
    "RescaleIntercept": "PixelValueTransformationSequence",
    "ConvolutionKernel": "CTReconstructionSequence",
}
"""Where an enhanced multi-frame file keeps what a plain one has at its top level."""


@dataclass(frozen=True, eq=False)
class Frame:
    file: DicomFile
    index: int
    position: tuple[float, ...]
    orientation: tuple[float, ...]
    """The directions along a row and down a column."""
    spacing: tuple[float, ...]
    """Millimetres along a row and down a column: the reverse of DICOM's order."""
    thickness_mm: float | None

    def attribute(self, keyword: str) -> Any:
        return _attribute(self.file.header, self.index, keyword)

    def hounsfield(self, stored: np.ndarray) -> np.ndarray:
        """This frame's int16 HU, from its file's stored pixels."""
        values = self._rescaled(stored[self.index] if self.file.frames > 1 else stored)
        return without_padding(values, *padding_hu) if (padding_hu := self.padding_hu) else values

    @property
    def padding_hu(self) -> tuple[int, int] | None:
        """The range that marks pixels outside the field of view, unless it reads as air anyway."""
        header = self.file.header
        limits = [header.get(keyword) for keyword in ("PixelPaddingValue", "PixelPaddingRangeLimit")]
        if not (given := [limit for limit in limits if isinstance(limit, int)]):
            return None
        # The cast mends the many files that write -2000 as 63536.
        hu = self._rescaled(np.array(given).astype(np.int16 if header.get("PixelRepresentation") else np.uint16))
        return (int(hu.min()), int(hu.max())) if hu.max() > AIR_HU else None

    @cached_property
    def _rescale(self) -> tuple[float, float]:
        (slope,) = _numbers(self.attribute("RescaleSlope"), 1) or (1.0,)
        (intercept,) = _numbers(self.attribute("RescaleIntercept"), 1) or (0.0,)
        return slope, intercept

    def _rescaled(self, stored: np.ndarray) -> np.ndarray:
        slope, intercept = self._rescale
        if slope in (0, 1) and intercept.is_integer() and abs(intercept) < 2**30:
            return to_int16(np.add(stored, int(intercept), dtype=np.int32))
        return to_int16(stored * np.float32(slope or 1) + np.float32(intercept))


def frames_of(file: DicomFile) -> list[Frame]:
    """The frames that say where they lie. Screen captures and dose reports have none."""
    header = file.header
    described = len(header.get("PerFrameFunctionalGroupsSequence") or [None])
    if described != file.frames:
        return []
    frames = []
    for index in range(file.frames):
        position = _numbers(_attribute(header, index, "ImagePositionPatient"), 3)
        orientation = _numbers(_attribute(header, index, "ImageOrientationPatient"), 6)
        if not position or not orientation or not _are_square(orientation[:3], orientation[3:]):
            continue
        spacing = _numbers(_attribute(header, index, "PixelSpacing"), 2)
        if not spacing or min(spacing) <= 0:
            raise InputError(f"{file.path.name} has no pixel size. Export the CT again with its geometry.")
        (thickness_mm,) = _numbers(_attribute(header, index, "SliceThickness"), 1) or (0.0,)
        frames.append(Frame(file, index, position, orientation, spacing[::-1], abs(thickness_mm) or None))
    return frames


def _are_square(across: tuple[float, ...], down: tuple[float, ...]) -> bool:
    """Whether two directions are about a unit long, and at right angles."""
    return abs(math.hypot(*across, *down) ** 2 - 2) <= 0.1 and abs(math.dist(across, down) ** 2 - 2) <= 0.2


def _attribute(header: Dataset, index: int, keyword: str) -> Any:
    if "PerFrameFunctionalGroupsSequence" in header:
        groups = [header.PerFrameFunctionalGroupsSequence[index], *(header.get("SharedFunctionalGroupsSequence") or [])]
        for group in groups:
            for item in group.get(FUNCTIONAL_GROUPS[keyword]) or []:
                if keyword in item:
                    return item.get(keyword)
    return header.get(keyword)


def _numbers(value: Any, count: int) -> tuple[float, ...] | None:
    """Software in a decimal-comma locale writes 0,7, which pydicom hands over as text."""
    try:
        numbers = tuple(float(str(part).replace(",", ".")) for part in ([value] if count == 1 else value))
    except (TypeError, ValueError):
        return None
    return numbers if len(numbers) == count and all(map(math.isfinite, numbers)) else None
