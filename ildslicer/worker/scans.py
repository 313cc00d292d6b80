"""A volume of the scene as the CT scan that ``ildcad`` would read from its files."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ildslicer.worker.snapshot import Snapshot

if TYPE_CHECKING:
    from ildcad.io.ct import Scan

GAP_STEPS = 1.75


def scan_from_scene(snapshot: Snapshot, name: str) -> "Scan":
    """Slicer stretches a series over its missing slices with a transform, so that is where they are looked for."""
    from ildcad.io.ct import scan_from_image

    scan = scan_from_image(snapshot.in_world(), name, snapshot.dicom_file)
    levels = np.sort(snapshot.slice_levels_mm)
    if len(levels) < 3 or not snapshot.dicom_file:
        return scan
    steps = np.diff(levels)
    gaps = np.flatnonzero(steps > GAP_STEPS * max(np.median(steps), scan.thickness_mm or 0))
    missing_mm = tuple((float(levels[gap]), float(levels[gap + 1])) for gap in gaps)
    cautions = (f"Slices are missing between z = {low:.1f} and {high:.1f} mm." for low, high in missing_mm)
    return replace(scan, missing_mm=missing_mm, cautions=(*scan.cautions, *cautions))
