"""Image files that ITK reads and writes: NRRD, NIfTI and MetaImage."""

import gzip
import math
import zlib
from pathlib import Path

import SimpleITK as sitk

from ildcad.errors import InputError
from ildcad.io import nifti
from ildcad.io.output import written_whole

ITK_READERS = {
    ".nrrd": "NrrdImageIO",
    ".nhdr": "NrrdImageIO",
    ".nii": "NiftiImageIO",
    ".nii.gz": "NiftiImageIO",
    ".mha": "MetaImageIO",
    ".mhd": "MetaImageIO",
}
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff")
MAX_COLOUR_SAMPLES = 4


def is_itk_file(path: Path) -> bool:
    return path.name.lower().endswith(tuple(ITK_READERS))


def stem(path: Path) -> str:
    """A file's name without its format's suffix. A DICOM file named by its UID keeps all of it."""
    path = path.absolute()
    if path.name.lower().endswith(".nii.gz"):
        return path.name[: -len(".nii.gz")]
    return path.name if path.is_dir() or path.suffix[1:].isdigit() else path.stem


def require_existing(path: Path) -> None:
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")


def refuse_oversize(path: Path, size: tuple[int, ...], max_voxels: int) -> None:
    if math.prod(size) > max_voxels:
        raise InputError(
            f"{path.name} claims {' x '.join(map(str, size))} pixels, past the limit of {max_voxels:,}. "
            "If its header is right, crop or downsample it."
        )


def damaged(path: Path) -> InputError:
    return InputError(f"{path.name} is truncated, damaged or not an image. Export or copy it again.")


def itk_header(path: Path) -> sitk.ImageFileReader:
    """A reader that has read the header alone."""
    require_existing(path)
    reader = sitk.ImageFileReader()
    reader.SetFileName(str(path))
    reader.SetImageIO(next((io for suffix, io in ITK_READERS.items() if path.name.lower().endswith(suffix)), ""))
    try:
        reader.ReadImageInformation()
    except RuntimeError as error:
        if "orthonormal" in str(error):
            raise InputError(
                f"{path.name} has slanting axes, as from a tilted gantry, in a form that ITK cannot read. "
                "Give the DICOM series."
            ) from error
        raise damaged(path) from error
    return reader


def read_itk(path: Path, max_voxels: int) -> sitk.Image:
    """Read an image as it is stored, after checking the size in its header."""
    reader = itk_header(path)
    samples = (reader.GetNumberOfComponents(),) * (reader.GetNumberOfComponents() > MAX_COLOUR_SAMPLES)
    refuse_oversize(path, (*reader.GetSize(), *samples), max_voxels)
    is_nifti = reader.HasMetaDataKey("vox_offset")
    try:
        if is_nifti and nifti.is_cut_short(path, reader):
            raise damaged(path)
        with nifti.apart_from_twin(path) as alone:
            reader.SetFileName(str(alone))
            image = reader.Execute()
    except (RuntimeError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise damaged(path) from error
    if is_nifti:
        nifti.restore_shear(image)
    return _merged_layers(image) if image.HasMetaDataKey("Segment0_Layer") else image


def _merged_layers(segmentation: sitk.Image) -> sitk.Image:
    """Slicer saves segments that overlap in separate layers of one ``.seg.nrrd`` file."""
    if segmentation.GetNumberOfComponentsPerPixel() == 1:
        return segmentation
    merged = sitk.GetImageFromArray(sitk.GetArrayViewFromImage(segmentation).max(axis=-1))
    merged.CopyInformation(segmentation)
    return merged


def require_suffix(path: Path, *others: str) -> None:
    """Refuse an output name before the work is done. ITK would write one slice of a volume to a picture file."""
    if not is_itk_file(path) and path.suffix.lower() not in others:
        suffixes = ", ".join((*ITK_READERS, *others))
        raise InputError(f"{path.name} cannot hold this result. End its name in one of {suffixes}.")


def write_image(image: sitk.Image, path: Path, compress: bool = True) -> None:
    """Write an image in the format that the suffix names."""
    with written_whole(path) as scratch:
        try:
            sitk.WriteImage(image, str(scratch), compress, 1)
        except RuntimeError as error:
            raise InputError(f"{path.name} could not be written. End its name in .nrrd, .nii.gz or .mha.") from error
