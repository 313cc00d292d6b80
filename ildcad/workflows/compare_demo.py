"""The serial CT part of the demo."""

from pathlib import Path

from ildcad.io.images import write_image
from ildcad.progress import Progress, part, silent
from ildcad.progression.comparison import Comparison
from ildcad.report.progression import write_picture
from ildcad.simulation.pairs import phantom_pair
from ildcad.workflows.compare import compare_files


def demo_progression(out: Path, progress: Progress = silent) -> Comparison:
    """Write a phantom whose fibrosis spreads, and compare its two scans. An earlier demo in ``out`` is replaced."""
    progress(0, "Making a phantom with spreading fibrosis")
    pair = phantom_pair("progression", (1.2, 1.2, 2.5))
    baseline, followup = out / "phantom-baseline.nrrd", out / "phantom-followup.nrrd"
    write_image(pair.baseline, baseline)
    write_image(pair.followup, followup)
    comparison = compare_files(baseline, followup, out, overwrite=True, progress=part(progress, 0.3, 0.95))
    write_picture(comparison, out / "sections.png")
    return comparison
