"""CT slices as DICOM describes them, one to a file or many."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydicom.dataset import Dataset

from ildcad.errors import InputError
from ildcad.io.dicom import DicomFile
from ildcad.io.hounsfield import AIR_HU, to_int16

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
        stored = stored[self.index] if self.file.frames > 1 else stored
        (slope,) = _numbers(self.attribute("RescaleSlope"), 1) or (1.0,)
        (intercept,) = _numbers(self.attribute("RescaleIntercept"), 1) or (0.0,)
        values = to_int16(stored * np.float32(slope or 1) + np.float32(intercept))
        if (padding := self._padding(stored)) is not None and values[padding].max(initial=AIR_HU) > AIR_HU:
            # Tissue may share the padding's value, so only the runs from each row's ends count.
            values[np.logical_and.accumulate(padding, axis=1)] = AIR_HU
            values[:, ::-1][np.logical_and.accumulate(padding[:, ::-1], axis=1)] = AIR_HU
        return values

    def _padding(self, stored: np.ndarray) -> np.ndarray | None:
        header = self.file.header
        if not isinstance(value := header.get("PixelPaddingValue"), int):
            return None
        # The cast mends the many files that write -2000 as 63536.
        limits = np.array([value, header.get("PixelPaddingRangeLimit") or value]).astype(stored.dtype)
        return (stored >= limits.min()) & (stored <= limits.max())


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
        if not position or not orientation or abs(sum(cosine**2 for cosine in orientation) - 2) > 0.1:
            continue
        spacing = _numbers(_attribute(header, index, "PixelSpacing"), 2)
        if not spacing or min(spacing) <= 0:
            raise InputError(f"{file.path.name} has no pixel size. Export the CT again with its geometry.")
        (thickness_mm,) = _numbers(_attribute(header, index, "SliceThickness"), 1) or (0.0,)
        frames.append(Frame(file, index, position, orientation, spacing[::-1], abs(thickness_mm) or None))
    return frames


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
