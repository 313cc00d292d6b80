"""Radiographs in DICOM."""

from pathlib import Path

import numpy as np
from pydicom import pixels as dicom_pixels
from pydicom.dataset import Dataset

from ildcad.errors import InputError
from ildcad.io.dicom import DicomFile, dicom_files, stored_pixels
from ildcad.io.identity import Identity
from ildcad.io.images import damaged, refuse_oversize
from ildcad.io.planes import MAX_PIXELS, Plane, grey, grid_in_itk
from ildcad.io.pose import Pose

OTHER_MODALITIES = {"CT", "MR", "US", "PT", "NM", "MG", "SEG", "RTDOSE"}
LATERAL_VIEWS = {"LL", "RL", "LAT", "LATERAL"}
PATIENT_AXES = {"L": (1, 0, 0), "R": (-1, 0, 0), "H": (0, 0, 1), "F": (0, 0, -1)}


def read_dicom_plane(path: Path) -> Plane:
    """The one frontal radiograph in a DICOM file, folder, DICOMDIR or zip archive."""
    with dicom_files(path) as files:
        file = frontal_file(files, path)
        header = file.header
        refuse_oversize(file.path, (header.Columns, header.Rows, file.frames), MAX_PIXELS)
        if file.frames > 1:
            raise InputError(f"{path.name} has {file.frames} frames. Give a single frontal chest radiograph.")
        stored = stored_pixels(file)
        try:
            pixels = _bone_bright(stored, header)
        except (ValueError, AttributeError, TypeError) as error:
            raise damaged(path) from error
        grid = grid_in_itk(file.path, pixels.shape)
    distances = _positive(header, "DistanceSourceToDetector")
    spacing = _spacing(header)
    grid = grid.with_spacing(spacing) if spacing else grid
    return Plane(pixels, grid, _pose(header), spacing, _view(header), Identity.of(header), next(iter(distances), None))


def _view(header: Dataset) -> str:
    return str(header.get("ViewPosition") or "").strip().upper()


def frontal_file(files: list[DicomFile], path: Path) -> DicomFile:
    if not files:
        raise InputError(
            f"{path.name} holds no image that can be read. Give DICOM, NRRD, NIfTI, MetaImage, PNG, JPEG or TIFF; "
            "name several pictures one by one."
        )
    radiographs = [file for file in files if str(file.header.get("Modality")) not in OTHER_MODALITIES]
    if not radiographs:
        raise InputError(
            f"{path.name} is {files[0].header.Modality}, not a radiograph. Give a frontal chest radiograph."
        )
    frontal = [file for file in radiographs if _view(file.header) not in LATERAL_VIEWS]
    if not frontal:
        raise InputError(f"{path.name} is a lateral view. Give the frontal (PA or AP) view.")
    frontal = [file for file in frontal if file.header.get("PresentationIntentType") != "FOR PROCESSING"] or frontal
    if len(frontal) > 1:
        raise InputError(f"{path.name} holds {len(frontal)} radiographs. Name the files one by one.")
    return frontal[0]


def _bone_bright(stored: np.ndarray, header: Dataset) -> np.ndarray:
    """Windows and VOI tables are for display, and only lose grey values, so they are not applied."""
    if header.get("PhotometricInterpretation") == "PALETTE COLOR":
        return grey(dicom_pixels.apply_color_lut(stored, header))
    if stored.ndim == 3:
        return grey(stored)

    def rescaled(values: np.ndarray) -> np.ndarray:
        if header.get("ModalityLUTSequence"):
            return dicom_pixels.apply_modality_lut(values, header).astype(np.float32)
        return values * np.float32(header.get("RescaleSlope") or 1) + np.float32(header.get("RescaleIntercept") or 0)

    # INVERSE restates MONOCHROME1 (PS3.3 C.8.11.3.1.2), so the two together still mean one inversion.
    if header.get("PhotometricInterpretation") == "MONOCHROME1" or header.get("PresentationLUTShape") == "INVERSE":
        levels = 2 ** int(header.BitsStored)
        lowest = -levels // 2 if header.get("PixelRepresentation") else 0
        return rescaled(np.array([lowest, lowest + levels - 1])).sum(dtype=np.float32) - rescaled(stored)
    return rescaled(stored)


def _positive(header: Dataset, keyword: str) -> list[float]:
    try:
        values = np.atleast_1d(np.array(header.get(keyword) or [], float))
    except ValueError:
        return []
    return values.tolist() if ((values > 0) & np.isfinite(values)).all() else []


def _spacing(header: Dataset) -> tuple[float, float] | None:
    """DICOM gives the distance between rows first."""
    for keyword in ("PixelSpacing", "ImagerPixelSpacing", "NominalScannedPixelSpacing"):
        if (spacing := _positive(header, keyword)) and set(spacing) != {1}:
            return spacing[-1], spacing[0]
    return None


def _pose(header: Dataset) -> Pose:
    across, down, *_ = [str(letters)[:1] for letters in header.get("PatientOrientation") or ()] + ["", ""]
    if {across, down} & {"L", "R"} and {across, down} & {"H", "F"}:
        return Pose.upright(PATIENT_AXES[across], PATIENT_AXES[down])
    return Pose()
