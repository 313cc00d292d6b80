"""What ITK's NIfTI reader gets wrong without saying so."""

import gzip
import math
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import SimpleITK as sitk

SHEAR_TOLERANCE = 1e-3


@contextmanager
def apart_from_twin(path: Path) -> Iterator[Path]:
    """Given ``a.nii.gz``, ITK takes the voxels of any ``a.nii`` beside it. So such a file is read from a copy."""
    if not (path.name.lower().endswith(".nii.gz") and path.with_suffix("").exists()):
        yield path
        return
    with tempfile.TemporaryDirectory(prefix="ildcad-") as scratch:
        yield Path(shutil.copyfile(path, Path(scratch, path.name)))


def is_cut_short(path: Path, header: sitk.ImageFileReader) -> bool:
    """ITK fills the missing part with zeros."""
    offset, bits = (int(float(header.GetMetaData(key))) for key in ("vox_offset", "bitpix"))
    expected = offset + math.prod(header.GetSize()) * bits // 8
    if path.suffix.lower() != ".gz":
        return path.stat().st_size < expected
    with path.open("rb") as file:
        file.seek(-4, os.SEEK_END)
        if int.from_bytes(file.read(), "little") == expected:  # gzip ends with the unpacked size
            return False
    with gzip.open(path) as unpacked:
        return unpacked.seek(expected) < expected


def restore_shear(image: sitk.Image) -> None:
    """Only the sform can hold a tilted gantry's shear, and ITK then falls back on the qform, which stacks the slices
    squarely."""
    if image.GetDimension() != 3 or image.GetMetaData("sform_code") == "0":
        return
    to_lps = np.array([image.GetMetaData(f"srow_{axis}").split() for axis in "xyz"], float) * [[-1], [-1], [1]]
    if abs(np.linalg.det(to_lps[:, :3])) > 1e-6:
        spacing = np.linalg.norm(to_lps[:, :3], axis=0)
        axes = to_lps[:, :3] / spacing
        if np.abs(axes.T @ axes - np.eye(3)).max() > SHEAR_TOLERANCE:
            image.SetOrigin(to_lps[:, 3].tolist())
            image.SetSpacing(spacing.tolist())
            image.SetDirection(axes.ravel().tolist())
