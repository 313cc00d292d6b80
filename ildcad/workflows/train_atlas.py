"""Making lung atlases from a site's own scans."""

from pathlib import Path

import SimpleITK as sitk

from ildcad.ct.atlases import Atlas, make_atlas, write_atlases
from ildcad.ct.field import resample
from ildcad.ct.filters import reduce
from ildcad.ct.lungs import WORKING_MM, lungs_from_mask, segment_lungs
from ildcad.ct.sampling import NEAREST
from ildcad.errors import InputError
from ildcad.io.ct import Scan, read_ct, read_labels
from ildcad.io.grid import Grid
from ildcad.io.output import refuse_existing
from ildcad.io.tables import read_table
from ildcad.progress import Progress, silent


def atlas_of(scan: Scan, mask: sitk.Image | None = None) -> Atlas:
    """The atlas of a whole chest. Without a mask, the rules must segment it with no help from other atlases."""
    lungs = segment_lungs(scan.image) if mask is None else lungs_from_mask(scan.image, mask)
    if scan.is_section or lungs.cautions:
        raise InputError(" ".join((*lungs.cautions, "An atlas needs a sound mask of two whole lungs.")))
    hu, grid = reduce(scan.image, WORKING_MM)
    return make_atlas(
        hu, resample(sitk.GetArrayViewFromImage(lungs.labels), Grid.of(lungs.labels), grid, NEAREST), grid
    )


def train_atlases(manifest: Path, out: Path, overwrite: bool = False, progress: Progress = silent) -> int:
    """Write an atlas for each row of a manifest with columns ``image`` and, optionally, ``lungs`` and ``series``."""
    refuse_existing(out, overwrite)
    rows = read_table(manifest, ["image"])
    atlases: list[Atlas] = []
    for row, image, lungs in [(row, row.required_path("image"), row.path("lungs")) for row in rows]:
        progress(len(atlases) / len(rows), f"Making atlas {len(atlases) + 1} of {len(rows)}")
        try:
            scan = read_ct(image, row.text("series") or None)
            atlases.append(atlas_of(scan, lungs and read_labels(lungs, scan)))
        except InputError as error:
            raise row.error(str(error)) from error
    write_atlases(atlases, f"# Lung atlases\n\nMade from {len(atlases)} of a site's own scans.\n", out)
    return len(atlases)
