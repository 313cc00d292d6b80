"""Two chest CTs in; the follow-up on the baseline's grid, and the transform, out."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

import ildcad
from ildcad.ct.lungs import PAIR_NAMES, Lungs, lungs_of_pair
from ildcad.ct.registration import Registration, register
from ildcad.io.ct import Scan, read_ct, read_labels
from ildcad.io.hounsfield import AIR_HU
from ildcad.io.identity import refuse_mismatched
from ildcad.io.images import write_image
from ildcad.io.output import refuse_existing, result_folder, write_json
from ildcad.progress import Progress, part, silent
from ildcad.threads import map_threads

FORMAT_VERSION = 1
Masks = tuple[sitk.Image | None, sitk.Image | None]


@dataclass(frozen=True)
class RegisteredScans:
    scans: tuple[Scan, Scan]
    lungs: tuple[Lungs, Lungs]
    registration: Registration
    method: str

    def summary(self) -> dict[str, Any]:
        """The content of ``result.json``. Levels are the baseline's z."""
        alignment, box = self.registration.alignment, self.registration.lungs_box
        centres = np.array([(*box.mean(axis=0)[:2], level) for level in alignment.levels_mm])
        levels_mm, scores = self.registration.baseline_points(centres)[:, 2], alignment.score(alignment.levels_mm)
        cautions = [
            f"{name}: {caution}"
            for name, scan, lungs in zip(PAIR_NAMES, self.scans, self.lungs, strict=True)
            for caution in scan.cautions + lungs.cautions
        ]
        if len(poor := levels_mm[~alignment.is_good(alignment.levels_mm)]):
            cautions.append(f"The scans are poorly aligned at levels from z = {poor.min():.0f} to {poor.max():.0f} mm.")
        return {
            "format": FORMAT_VERSION,
            "ildcad": ildcad.__version__,
            "method": self.method,
            "cautions": cautions,
            "alignment": [
                {"z_mm": round(float(level), 1), "score": round(float(score), 3)}
                for level, score in zip(levels_mm, scores, strict=True)
            ],
        }


def read_pair(
    paths: tuple[Path, Path],
    series: tuple[str | None, str | None] = (None, None),
    lungs: tuple[Path | None, Path | None] = (None, None),
) -> tuple[Scan, Scan, Masks]:
    """Read both scans at once, with any masks that go with them."""
    baseline, followup = map_threads(lambda number: read_ct(paths[number], series[number]), (0, 1))
    first, second = (path and read_labels(path, scan) for path, scan in zip(lungs, (baseline, followup), strict=True))
    return baseline, followup, (first, second)


def register_scans(
    baseline: Scan,
    followup: Scan,
    method: str = "fast",
    masks: Masks = (None, None),
    atlases: Path | None = None,
    force: bool = False,
    progress: Progress = silent,
) -> RegisteredScans:
    """Find the lungs, unless ``masks`` gives them, and register the scans."""
    if not force:
        refuse_mismatched(baseline.identity, followup.identity)
    progress(0, "Finding the lungs")
    first, second = lungs_of_pair((baseline.image, followup.image), masks, atlases)
    registration = register(baseline.image, followup.image, first.labels, second.labels, method, part(progress, 0.4, 1))
    return RegisteredScans((baseline, followup), (first, second), registration, method)


def register_files(
    baseline: Path,
    followup: Path,
    out: Path,
    method: str = "fast",
    series: tuple[str | None, str | None] = (None, None),
    lungs: tuple[Path | None, Path | None] = (None, None),
    atlases: Path | None = None,
    force: bool = False,
    overwrite: bool = False,
    progress: Progress = silent,
) -> RegisteredScans:
    """Write ``registered.nrrd``, ``transform.h5`` and ``result.json``."""
    refuse_existing(out, overwrite)
    progress(0, "Reading the scans")
    first, second, masks = read_pair((baseline, followup), series, lungs)
    result = register_scans(first, second, method, masks, atlases, force, part(progress, 0.15, 0.8))
    progress(0.8, "Writing the registered scan")
    registered = first.on_input_grid(result.registration.followup_on_baseline(second.image), outside=AIR_HU)
    with result_folder(out) as folder:
        # Compressing noisy CT takes longer than registering it, and saves a third.
        write_image(registered, folder / "registered.nrrd", compress=False)
        sitk.WriteTransform(result.registration.transform(), str(folder / "transform.h5"))
        write_json(result.summary(), folder / "result.json")
    return result
