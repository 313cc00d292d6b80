"""The DICOM images that a result refers to."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk
from pydicom import config, uid, valuerep
from pydicom.datadict import dictionary_VR
from pydicom.dataset import Dataset, FileMetaDataset

import ildcad
from ildcad.errors import InputError
from ildcad.io.arrays import array_view
from ildcad.io.ct_frames import Frame, frames_of
from ildcad.io.ct_series import Series, choose_series
from ildcad.io.dicom import DicomFile, dicom_files
from ildcad.io.images import PICTURE_SUFFIXES, is_itk_file
from ildcad.io.radiograph_dicom import frontal_file

NAMES = ("PatientID", "PatientName", "AccessionNumber", "StudyID", "ReferringPhysicianName")
CODED = ("PatientBirthDate", "StudyDate", "StudyTime")
KEPT = ("IssuerOfPatientID", "StudyDescription", "Rows", "Columns", "Modality", "PatientOrientation")
LOSSY = ("LossyImageCompression", "LossyImageCompressionRatio", "LossyImageCompressionMethod")
MULTI_FRAME = ("NumberOfFrames", "SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence")
FIRST_SERIES_NUMBER = 9000


@dataclass(frozen=True)
class Source:
    images: list[Dataset]
    """Only what results inherit, with whatever anonymising removed filled in."""
    frames: Sequence[Frame] = ()
    """A CT's slices, in the order of ``images`` or of a multi-frame file."""

    def new_series(self, offset: int, description: str) -> dict[str, Any]:
        """The arguments that every highdicom object takes."""
        return {
            "series_instance_uid": uid.generate_uid(None),
            "sop_instance_uid": uid.generate_uid(None),
            "series_number": FIRST_SERIES_NUMBER + offset,
            "instance_number": 1,
            "series_description": f"{description} (research)",
            "manufacturer": "SlicerILD",
            "manufacturer_model_name": "ildcad",
            "software_versions": ildcad.__version__,
            "device_serial_number": "0",
        }

    def sampled(self, image: sitk.Image) -> np.ndarray:
        """The nearest voxel of a result at each pixel of each CT slice, wherever that slice lies."""
        stacking = Series("", list(self.frames)).stacking
        whole, positions = stacking.grid, stacking.positions
        even = whole.origin + np.outer(np.arange(whole.size[2]), whole.direction[2::3]) * whole.spacing[2]
        is_even = even.shape == positions.shape and np.allclose(positions, even, rtol=0, atol=0.01)
        grids = [whole] if is_even else [replace(stacking.plane, origin=frame.position) for frame in self.frames]
        parts = [array_view(grid.resample(image, labels=True)) for grid in grids]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)


def require_dicom(path: Path) -> None:
    if is_itk_file(path) or path.suffix.lower() in PICTURE_SUFFIXES:
        raise InputError(f"{path.name} is not DICOM, so there is no study to file results in. Leave out --dicom.")


def radiograph_source(path: Path) -> Source:
    require_dicom(path)
    with dicom_files(path) as files:
        return Source(_inherited([frontal_file(files, path)], uid.ComputedRadiographyImageStorage))


def ct_source(path: Path, series: str | None = None) -> Source:
    require_dicom(path)
    with dicom_files(path) as files:
        frames = [same[0] for same in choose_series(files, path.name, series).by_position]
        if frames[0].file.frames > 1:
            if len({frame.file.path for frame in frames}) > 1:
                raise InputError(f"{path.name} is split over several multi-frame files. Leave out --dicom.")
            images, frames = _inherited([frames[0].file], uid.EnhancedCTImageStorage), frames_of(frames[0].file)
        else:
            images = _inherited([frame.file for frame in frames], uid.CTImageStorage)
            for image, frame in zip(images, frames, strict=True):
                place(image, frame.position, frame.orientation, frame.spacing, frame.thickness_mm or 1.0)
        reference = frames[0].file.header.get("FrameOfReferenceUID") or _stand_in("frame", images[0].SeriesInstanceUID)
    for image in images:
        image.FrameOfReferenceUID = reference
    return Source(images, frames)


def place(
    image: Dataset,
    position: Sequence[float],
    orientation: Sequence[float],
    spacing: Sequence[float],
    thickness_mm: float,
) -> None:
    """``spacing`` is along a row, then down a column."""

    def decimals(values: Sequence[float]) -> list[str]:
        return [valuerep.format_number_as_ds(float(value)) for value in values]

    image.ImagePositionPatient, image.ImageOrientationPatient = decimals(position), decimals(orientation)
    image.PixelSpacing, [image.SliceThickness] = decimals(spacing[::-1]), decimals([thickness_mm])


def _stand_in(*sources: str) -> uid.UID:
    """A UID for one that is missing. It is the same each time, so that one image's results share a study."""
    return uid.UID(f"2.25.{int(hashlib.sha256(' '.join(sources).encode()).hexdigest()[:32], 16)}")


def _inherited(files: list[DicomFile], storage: uid.UID) -> list[Dataset]:
    content = ""
    if not all(file.header.get(f"{level}InstanceUID") for file in files for level in ("Study", "Series", "SOP")):
        content = hashlib.sha256(files[len(files) // 2].path.read_bytes()).hexdigest()
    images = []
    for number, file in enumerate(files):
        header, image = file.header, Dataset()
        image.file_meta = FileMetaDataset()
        image.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
        for keyword in (*NAMES, *CODED):
            text = str(header.get(keyword) or "")
            setattr(image, keyword, _if_valid(keyword, text) if keyword in CODED else text)
        image.PatientSex = header.PatientSex if header.get("PatientSex") in ("M", "F", "O") else ""
        has_lossy_history = all(header.get(keyword) for keyword in LOSSY)
        for keyword in (*KEPT, *(LOSSY if has_lossy_history else ()), *(MULTI_FRAME if file.frames > 1 else ())):
            if header.get(keyword):
                setattr(image, keyword, header.get(keyword))
        image.SOPClassUID = header.get("SOPClassUID") or storage
        image.SOPInstanceUID = header.get("SOPInstanceUID") or _stand_in("instance", content, str(number))
        image.SeriesInstanceUID = header.get("SeriesInstanceUID") or _stand_in("series", content)
        image.StudyInstanceUID = header.get("StudyInstanceUID") or _stand_in("study", content)
        images.append(image)
    return images


def _if_valid(keyword: str, text: str) -> str:
    """Anonymisers leave dates such as 00000000 behind, which a new object may not repeat."""
    with suppress(ValueError):
        valuerep.validate_value(dictionary_VR(keyword), text, config.RAISE)
        return str((valuerep.TM if keyword.endswith("Time") else valuerep.DA)(text) or "")
    return ""
