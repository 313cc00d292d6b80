"""A volume of the scene as the CT scan that ``ildcad`` would read from its files."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import SimpleITK as sitk

from ildcad.errors import InputError
from ildcad.io.grid import Grid
from ildcad.io.hounsfield import AIR_HU, to_int16
from ildslicer.worker.snapshot import Snapshot

if TYPE_CHECKING:
    from ildcad.io.ct import Scan

RESAMPLING_ERROR_HU = 5


def scan_from_scene(snapshot: Snapshot, name: str) -> "Scan":
    """Slicer stretches a series over its missing slices with a transform, so that is where they are looked for."""
    from ildcad.io.ct import scan_from_image

    voxels = snapshot.voxels
    if voxels.array.min() < AIR_HU:  # Padding must not be interpolated into tissue.
        snapshot = replace(snapshot, voxels=replace(voxels, array=to_int16(voxels.array)))
    scan = scan_from_image(snapshot.in_world() if snapshot.warp else snapshot.stacked(), name, snapshot.dicom_file)
    return scan.with_gaps(snapshot.stacking.gaps_mm()) if snapshot.stacking else scan


def unchanged_series(scan: "Scan", snapshot: Snapshot) -> tuple[Path, str] | None:
    """The folder and UID of a scan's DICOM series, unless the scan was moved or edited since it was loaded."""
    from ildcad.io.ct import read_ct

    if not (snapshot.dicom_file and scan.identity.series_uid):
        return None
    source = (snapshot.dicom_file.parent, scan.identity.series_uid)
    try:
        sparse = read_ct(*source).image[::8, ::8, ::4]
    except InputError:
        return None
    now = Grid.of(sparse).resample(scan.image, outside=AIR_HU)
    difference = sitk.GetArrayFromImage(now).astype(int) - sitk.GetArrayFromImage(sparse)
    return source if np.abs(difference).mean() < RESAMPLING_ERROR_HU else None
