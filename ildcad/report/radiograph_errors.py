"""The picture of a region that the CAD got wrong."""

import numpy as np
from matplotlib.axes import Axes

from ildcad.evaluation.radiograph_study import RadiographStudy
from ildcad.radiograph.framing import Box
from ildcad.radiograph.regions import REGIONS
from ildcad.radiograph.subtlety import SUBTLETIES
from ildcad.report.overlay import THRESHOLD, colours

OPACITY = 0.35


def draw_error(axes: Axes, study: RadiographStudy, case: int, region: int) -> None:
    analysed, scores = study.cases[case], study.scores[study.cad][case]
    regions = analysed.array("regions")
    box = Box.around(regions > 0).grown(0.06, regions.shape).slices
    pixels, probability = analysed.array("pixels")[box], scores.probability_map()[box]
    low, high = np.quantile(pixels, [0.002, 0.998])
    grey = np.clip((pixels - low) / max(high - low, 1e-6), 0, 1)[..., None]
    opacity = OPACITY * (probability >= THRESHOLD)[..., None]
    across_mm, down_mm = analysed.array("spacing_mm")
    picture = (255 * (1 - opacity) * grey + opacity * colours(probability)).astype(np.uint8)
    axes.imshow(picture, aspect=down_mm / across_mm, interpolation="none")
    for mask, colour in ((analysed.array("reference")[box] > 0, "#35e06b"), (regions[box] == region + 1, "white")):
        if mask.any() and not mask.all():
            axes.contour(mask, [0.5], colors=colour, linewidths=0.6)
    truth = SUBTLETIES.get(int(analysed.region_grades[region]), "normal")
    title = f"{analysed.name[-30:]}\n{' '.join(REGIONS[region])}: {truth}, {scores.regions[region]:.2f}"
    axes.set_title(title, fontsize=6, pad=2)
    axes.set_axis_off()
