"""A comparison of two CT scans as DICOM."""

import tempfile
from pathlib import Path
from typing import Any

from PIL import Image

import ildcad
from ildcad.export.pixel_objects import (
    Segment,
    lung_segments,
    parametric_map,
    secondary_capture,
    segmentation,
    write_objects,
)
from ildcad.export.source import ct_source
from ildcad.export.structured_report import (
    HOUNSFIELD,
    MILLILITRE,
    MILLIMETRE,
    NO_UNITS,
    PERCENT,
    Finding,
    score,
    structured_report,
)
from ildcad.io.arrays import array_view
from ildcad.progression.comparison import Comparison
from ildcad.report.progression import write_picture

MEASURES = {
    "volume_ml": ("Lung volume", MILLILITRE),
    "mean_hu": ("Mean attenuation", HOUNSFIELD),
    "skewness": ("Skewness", NO_UNITS),
    "kurtosis": ("Excess kurtosis", NO_UNITS),
    "high_attenuation_percent": ("High attenuation share", PERCENT),
    "low_attenuation_percent": ("Low attenuation share", PERCENT),
    "disease_extent_percent": ("Disease extent", PERCENT),
}


def export_comparison(
    comparison: Comparison,
    baseline: Path,
    followup: Path,
    folder: Path,
    series: tuple[str | None, str | None] = (None, None),
) -> None:
    """Each scan's segmentations go to its own study, and the change map to the baseline's, on whose slices it lies.
    The report and the picture go to the follow-up's, which is the one being read."""
    sources = [ct_source(path, number) for path, number in zip((baseline, followup), series, strict=True)]
    objects = {}
    scans = zip(("baseline", "followup"), sources, comparison.pair.lungs, comparison.analysis.extents, strict=True)
    for name, source, lungs, extent in scans:
        objects[f"{name}-lungs"] = segmentation(source, lung_segments(source.sampled(lungs.labels)), "ILD lungs")
        if array_view(extent).any():
            disease = [Segment("Disease extent", source.sampled(extent).view(bool))]
            objects[f"{name}-extent"] = segmentation(source, disease, "ILD disease extent", offset=5)
    change = sources[0].sampled(comparison.change_map())
    objects["change"] = parametric_map(sources[0], change, "Change, better to worse", lowest=-1, scale=0.01)
    with tempfile.TemporaryDirectory(prefix="ildcad-") as scratch:
        write_picture(comparison, Path(scratch, "sections.png"))
        with Image.open(Path(scratch, "sections.png")) as picture:
            objects["overlay"] = secondary_capture(sources[1], picture, f"ILD change: {comparison.verdict}", ("L", "P"))
    objects["report"] = structured_report(sources[::-1], _findings(comparison.summary()), "ILD change")
    write_objects(objects, folder)


def _findings(summary: dict[str, Any]) -> list[Finding]:
    def finding(name: str, found: dict[str, Any], comments: tuple[str, ...] = ()) -> Finding:
        numbers = {
            "Change in lung affected": (found["change_points"], PERCENT),
            "Level": (found.get("z_mm"), MILLIMETRE),
        }
        numbers |= {f"Probability of {verdict}": score(p) for verdict, p in (found["probabilities"] or {}).items()}
        mixed = ("Mixed: some zones are better and others worse.",) if found.get("mixed") else ()
        return Finding(name, numbers, found.get("side", ""), found["verdict"], mixed + comments)

    notes = (*summary["cautions"], f"The model was trained on {summary['model']['trained_on']}.", ildcad.RESEARCH_USE)
    return [
        finding("both lungs", summary, notes),
        *(finding(f"{lung['side']} lung", lung) for lung in summary["lungs"]),
        *(finding(f"{zone['side']} {zone['level']} zone", zone) for zone in summary["zones"]),
        *(finding(f"{section['level']} section", section) for section in summary["sections"]),
        *(
            Finding(
                f"{row['region']}, {scan}", {name: (row[scan][key], unit) for key, (name, unit) in MEASURES.items()}
            )
            for row in summary["measures"][:1]
            for scan in ("baseline", "followup")
        ),
    ]
