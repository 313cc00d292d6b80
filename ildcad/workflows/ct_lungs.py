"""A chest CT in, its lung mask out."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ildcad.ct.lungs import Lungs, segment_lungs
from ildcad.io.ct import read_ct
from ildcad.io.images import require_suffix, write_image
from ildcad.io.output import refuse_existing
from ildcad.progress import Progress, part, silent


def segment_ct_file(
    path: Path,
    out: Path,
    series: str | None = None,
    atlases: Path | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Lungs:
    """Write the mask, 1 right and 2 left, on the input's own grid. The result's cautions include the reader's."""
    require_suffix(out)
    refuse_existing(out, overwrite)
    progress(0, "Reading the scan")
    scan = read_ct(path, series)
    lungs = segment_lungs(scan.image, atlases, part(progress, 0.4, 0.9))
    axes = np.reshape(scan.input_grid.direction, (3, 3))
    # NIfTI cannot hold the sheared grid of a tilted gantry.
    needs_square = ".nii" in out.suffixes and not np.allclose(axes.T @ axes, np.eye(3), atol=1e-3)
    write_image(lungs.labels if needs_square else scan.on_input_grid(lungs.labels, labels=True), out)
    return replace(lungs, cautions=scan.cautions + lungs.cautions)
