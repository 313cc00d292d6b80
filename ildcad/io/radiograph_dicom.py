"""Radiographs in DICOM."""

from pathlib import Path

import numpy as np
from pydicom import Dataset
from pydicom import pixels as dicom_pixels

from ildcad.errors import InputError
from ildcad.io.dicom import DicomFile, dicom_files, stored_pixels
from ildcad.io.identity import Identity
from ildcad.io.images import damaged, refuse_oversize
from ildcad.io.planes import MAX_PIXELS, Plane, grey, grid_in_itk
from ildcad.io.pose import Pose

OTHER_MODALITIES = {"CT", "MR", "US", "PT", "NM", "MG", "SEG", "RTDOSE"}
LATERAL_VIEWS = {"LL", "RL", "LAT", "LATERAL"}
LATERAL_CODES = {"399067008", "399173006", "399198007", "R-102CD", "R-10236", "R-10232"}
"""Lateral, left lateral and right lateral, in SNOMED's present and former codes (PS3.16 CID 4010)."""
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


def _is_lateral(header: Dataset) -> bool:
    """DX may code its view instead of naming it. Rows that run forwards or backwards tell too (PS3.3 C.7.6.1.1.1)."""
    codes = {item.get("CodeValue") for item in header.get("ViewCodeSequence") or ()}
    return _view(header) in LATERAL_VIEWS or bool(codes & LATERAL_CODES) or bool({"A", "P"} & set(_directions(header)))


def _is_radiograph(header: Dataset) -> bool:
    return str(header.get("Modality")) not in OTHER_MODALITIES


def frontal_views(files: list[DicomFile]) -> list[DicomFile]:
    """Of one study. Raw images count only where there is no processed one."""
    frontal = [file for file in files if _is_radiograph(file.header) and not _is_lateral(file.header)]
    return [file for file in frontal if file.header.get("PresentationIntentType") != "FOR PROCESSING"] or frontal


def frontal_file(files: list[DicomFile], path: Path) -> DicomFile:
    if not files:
        raise InputError(
            f"{path.name} holds no image that can be read. Give DICOM, NRRD, NIfTI, MetaImage, PNG, JPEG or TIFF; "
            "name several pictures one by one."
        )
    if not any(_is_radiograph(file.header) for file in files):
        raise InputError(
            f"{path.name} is {files[0].header.Modality}, not a radiograph. Give a frontal chest radiograph."
        )
    if not (frontal := frontal_views(files)):
        raise InputError(f"{path.name} is a lateral view. Give the frontal (PA or AP) view.")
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
        slope, intercept = np.float32(header.get("RescaleSlope") or 1), np.float32(header.get("RescaleIntercept") or 0)
        return values if (slope, intercept) == (1, 0) else values * slope + intercept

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


def _directions(header: Dataset) -> list[str]:
    """The main direction along a row and down a column, or empty strings."""
    return [*(str(letters)[:1] for letters in header.get("PatientOrientation") or ()), "", ""][:2]


def _pose(header: Dataset) -> Pose:
    across, down = _directions(header)
    if {across, down} & {"L", "R"} and {across, down} & {"H", "F"}:
        return Pose.upright(PATIENT_AXES[across], PATIENT_AXES[down])
    return Pose()
