"""The plots of a comparison."""

from typing import Any

import numpy as np
from slicer.i18n import tr as _

from ildslicer.plots import line_chart

WORSE, BETTER = (0.93, 0.33, 0.1), (0.12, 0.47, 0.82)
SECTION_COLOURS = ((0.0, 0.62, 0.45), (0.8, 0.47, 0.65), (0.9, 0.62, 0.0))
LEAST_RANGE_PERCENT = 20


def profile_chart(summary: dict[str, Any], chart: Any) -> Any:
    """Sections that could not be assessed are left out, not drawn as unchanged."""
    apex_mm = max((row["z_mm"] for row in summary["profile"]), default=0)
    rows = [row for row in summary["profile"] if row["change_points"] is not None]
    depth_mm = [apex_mm - row["z_mm"] for row in rows]
    worse, better = ([row[key] for row in rows] for key in ("worse_percent", "better_percent"))
    lines = {_("Worse"): (depth_mm, worse, WORSE), _("Better"): (depth_mm, better, BETTER)}
    chart = line_chart(chart, _("Change from apex to base"), (_("mm below the apex"), _("% of the lung")), lines)
    # On an axis that fits the data, the noise of a stable pair would look like disease.
    chart.SetYAxisRangeAuto(False)
    chart.SetYAxisRange(0, max(LEAST_RANGE_PERCENT, 1.2 * max(worse + better, default=0)))
    return chart


def histogram_chart(summary: dict[str, Any], chart: Any) -> Any:
    lines = {}
    for section, colour in zip(summary["sections"], SECTION_COLOURS, strict=False):
        edges_hu, fractions = (np.array(section["histogram"][key]) for key in ("edges_hu", "fractions"))
        lines[section["level"].capitalize()] = ((edges_hu[1:] + edges_hu[:-1]) / 2, 100 * fractions, colour)
    return line_chart(
        chart, _("Difference in the sections"), (_("Follow-up minus baseline (HU)"), _("% of pixels")), lines
    )
