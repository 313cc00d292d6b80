"""Image files that ITK reads and writes: NRRD, NIfTI and MetaImage."""

import gzip
import math
import os
import zlib
from pathlib import Path

import SimpleITK as sitk

from ildcad.errors import InputError
from ildcad.io.output import written_whole

ITK_SUFFIXES = (".nrrd", ".nhdr", ".nii", ".nii.gz", ".mha", ".mhd")


def is_itk_file(path: Path) -> bool:
    return path.name.lower().endswith(ITK_SUFFIXES)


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


def read_itk(path: Path, max_voxels: int) -> sitk.Image:
    """Read an image as it is stored, after checking the size in its header."""
    require_existing(path)
    reader = sitk.ImageFileReader()
    reader.SetFileName(str(path))
    try:
        reader.ReadImageInformation()
        refuse_oversize(path, reader.GetSize(), max_voxels)
        if reader.HasMetaDataKey("vox_offset") and _is_short_nifti(path, reader):
            raise damaged(path)
        return reader.Execute()
    except (RuntimeError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise damaged(path) from error


def _is_short_nifti(path: Path, reader: sitk.ImageFileReader) -> bool:
    """ITK fills the missing part of a NIfTI file with zeros, and says nothing."""
    offset, bits = (int(float(reader.GetMetaData(key))) for key in ("vox_offset", "bitpix"))
    expected = offset + math.prod(reader.GetSize()) * bits // 8
    if path.suffix.lower() != ".gz":
        return path.stat().st_size < expected
    with path.open("rb") as file:
        file.seek(-4, os.SEEK_END)
        if int.from_bytes(file.read(), "little") == expected:  # gzip ends with the unpacked size
            return False
    with gzip.open(path) as unpacked:
        return unpacked.seek(expected) < expected


def write_image(image: sitk.Image, path: Path, compress: bool = True) -> None:
    """Write an image in the format that the suffix names."""
    with written_whole(path) as scratch:
        try:
            sitk.WriteImage(image, str(scratch), compress, 1)
        except RuntimeError as error:
            raise InputError(f"{path.name} could not be written. End its name in .nrrd, .nii.gz or .mha.") from error
