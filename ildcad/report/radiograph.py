"""The one-page PDF report of a radiograph."""

from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize

from ildcad.radiograph.detection import NOTES, Detection
from ildcad.radiograph.regions import ZONES
from ildcad.report.overlay import THRESHOLD, draw_chest
from ildcad.report.page import AMBER, GREY, Document

COLUMNS_MM = (50, 75)


def write_radiograph_report(detection: Detection, name: str, path: Path) -> None:
    """The chest with and without its map, the scores and the cautions. ``name`` labels the case."""
    with matplotlib.rc_context({"font.size": 7, "axes.linewidth": 0.5}):
        document = Document("Chest radiograph")
        page = document.page_with()
        page.paragraph("Interstitial abnormality on a chest radiograph", 15, weight="bold")
        page.paragraph(f"{name}    Model: {detection.model.name}", 9, 3, color=GREY)
        page.paragraph(f"Image score {detection.score:.2f}", 13, 2, weight="bold")
        for caution in detection.chest.cautions:
            page.paragraph(f"Caution: {caution}", color=AMBER)
        page.top_mm += 2
        plain, mapped = draw_chest(detection, opacity=0), draw_chest(detection)
        for axes, picture in zip(
            page.panels(2, min(90 * plain.height / plain.width, 120)), (plain, mapped), strict=True
        ):
            axes.imshow(np.asarray(picture), interpolation="none")
            axes.set_axis_off()
        unused, bar = page.panels(2, 3)
        unused.remove()
        page.figure.colorbar(ScalarMappable(Normalize(0, 1), "plasma"), bar, orientation="horizontal")
        ticks = [THRESHOLD, 0.4, 0.6, 0.8, 0.95]
        bar.set(xlim=(THRESHOLD, 1), xticks=ticks, xlabel=f"Probability of abnormality (clear below {THRESHOLD})")
        page.top_mm += 8

        page.heading("Mean probability in each region")
        page.row(["", "Right", "Left"], COLUMNS_MM, 9, color=GREY)
        for zone in ZONES:
            scores = [region.score for region in detection.region_scores if region.zone == zone]
            page.row([zone.title(), *("\N{EN DASH}" if s is None else f"{s:.2f}" for s in scores)], COLUMNS_MM, 9)
        page.heading("Limits")
        for note in NOTES:
            page.paragraph(note)
        document.save(path, notice="")  # it is among the notes
