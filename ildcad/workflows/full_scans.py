"""The whole scans behind a pair of sections, for whoever sets the reference standard (2010, section II.B)."""

import numpy as np
import SimpleITK as sitk

from ildcad.evaluation.study import Item, Study
from ildcad.io.grid import Grid
from ildcad.progress import Progress, part, silent
from ildcad.progression.alignment import align
from ildcad.workflows.register import read_pair


def read_full_scans(study: Study, item: Item, progress: Progress = silent) -> list[sitk.Image]:
    """The baseline, the registered follow-up, and the follow-up as acquired but shifted to scroll beside it."""
    cells = item.cells
    scans = (study.folder / cells["baseline"], study.folder / cells["followup"])
    first, second = (cells[name] and study.folder / cells[name] for name in ("baseline_lungs", "followup_lungs"))
    progress(0, "Reading the scans")
    baseline, followup, masks = read_pair(scans, (cells["baseline_series"], cells["followup_series"]), (first, second))
    pair = align(baseline, followup, masks, progress=part(progress, 0.2, 0.9))
    lung = np.argwhere(sitk.GetArrayViewFromImage(pair.masks[0])[::4, ::4, ::4])
    points = Grid.of(pair.masks[0]).point(4 * lung[:, ::-1])
    shifted = sitk.Image(followup.image)
    shifted.SetOrigin(
        (shifted.GetOrigin() - (pair.registration.followup_points(points) - points).mean(axis=0)).tolist()
    )
    return [baseline.image, pair.registered(), shifted]
