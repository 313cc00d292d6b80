"""The pictures and plots in the progression report. Each draws on axes that it is given."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from ildcad.io.hounsfield import LUNG_WINDOW_HU
from ildcad.progression.comparison import Comparison, Section
from ildcad.progression.evidence import cell_means
from ildcad.progression.verdicts import NOT_ASSESSABLE, STABLE_POINTS
from ildcad.report.page import GREY, INK

WORSE, BETTER = "#d6451b", "#1f78d1"
VERDICT_COLOURS = {"progression": WORSE, "regression": BETTER, "stable": INK, NOT_ASSESSABLE: GREY}
DIVERGING = LinearSegmentedColormap.from_list("change", [BETTER, "white", WORSE])
DIFFERENCE_HU = 400
OPACITY = 0.6


def _show(axes: Axes, rgb: np.ndarray, size_mm: tuple[float, float], is_upright: bool) -> None:
    """``is_upright`` says that rows run from feet to head."""
    pixels = (255 * rgb[:: -1 if is_upright else 1, :, :3].clip(0, 1)).astype(np.uint8)
    axes.imshow(pixels, extent=(0, size_mm[1], 0, size_mm[0]), interpolation="none")
    axes.set_axis_off()


def _grey(hu: np.ndarray) -> np.ndarray:
    low, high = LUNG_WINDOW_HU
    return ((hu.astype(np.float32) - low) / (high - low)).clip(0, 1)[..., None].repeat(3, axis=-1)


def _tinted(tissue: np.ndarray, change: np.ndarray) -> np.ndarray:
    opacity = OPACITY * np.clip(4 * np.abs(change) - 1.5, 0, 1)[..., None]
    return (1 - opacity) * _grey(1000 * (tissue - 1)) + opacity * DIVERGING((change > 0) * 1.0)[..., :3]


def _change_pixels(comparison: Comparison, index: int | slice, row: int | slice = slice(None)) -> np.ndarray:
    """The assessed change at the half-way pixels ``[index, row]``."""
    halfway = comparison.pair.halfway
    cells = (comparison.analysis.maps.change * comparison.analysis.is_assessable[:, None, None])[index]
    rows = np.arange(halfway.sides.shape[1])[row] // 2
    return np.take(cells, rows, axis=-2).repeat(2, axis=-1) * (halfway.sides[index, row] > 0)


def draw_section(row: list[Axes], comparison: Comparison, section: Section) -> None:
    """Baseline, follow-up, their difference and the change map."""
    images, halfway = section.images, comparison.pair.halfway
    size_mm = (len(images.lungs) * images.spacing_mm[0], images.lungs.shape[1] * images.spacing_mm[1])
    difference = DIVERGING(0.5 + images.difference / (2 * DIFFERENCE_HU))
    difference[images.lungs == 0] = 0.8
    panels = [_grey(images.baseline), _grey(images.followup), difference]
    if section.index is not None:
        panels.append(_tinted(halfway.tissue[1, section.index], _change_pixels(comparison, section.index)))
    for axes, panel in zip(row, panels, strict=False):
        _show(axes, panel, size_mm, is_upright=halfway.normal > 0)
    row[-1].set_axis_off()
    row[0].text(
        0.02,
        0.96,
        "A" if halfway.normal == 2 else "R",
        va="top",
        weight="bold",
        color="white",
        transform=row[0].transAxes,
    )


def draw_coronal(axes: Axes, comparison: Comparison, depth: float) -> None:
    """The change map on the follow-up, at a share of the way from the front of the lungs to the back."""
    halfway = comparison.pair.halfway
    rows = np.flatnonzero(halfway.sides.any(axis=(0, 2)))
    row = int(rows[int(depth * len(rows))])
    rgb = _tinted(halfway.tissue[1, :, row], _change_pixels(comparison, slice(None), row))
    size_mm = halfway.spacing_mm * halfway.sides.shape
    _show(axes, rgb * halfway.covered[:, row, :, None], (size_mm[0], size_mm[2]), is_upright=True)


def draw_projection(axes: Axes, comparison: Comparison) -> None:
    """The mean of the change map from front to back."""
    halfway = comparison.pair.halfway
    lung = cell_means(halfway.sides > 0) * comparison.analysis.is_assessable[:, None, None]
    depth = lung.sum(axis=1)
    rgb = DIVERGING(0.5 + (lung * comparison.analysis.maps.change).sum(axis=1) / (depth + 2))
    rgb[depth == 0] = 0.8
    size_mm = halfway.spacing_mm * halfway.sides.shape
    _show(axes, rgb, (size_mm[0], size_mm[2]), is_upright=True)


def draw_profile(axes: Axes, summary: dict[str, Any]) -> None:
    z_mm, worse, better = (
        np.array([row[key] for row in summary["profile"]], float) for key in ("z_mm", "worse_percent", "better_percent")
    )
    axes.axvspan(-STABLE_POINTS, STABLE_POINTS, color="#e6e8eb", linewidth=0)
    axes.fill_betweenx(z_mm, worse, color=WORSE, linewidth=0)
    axes.fill_betweenx(z_mm, -better, color=BETTER, linewidth=0)
    for section in summary["sections"]:
        axes.axhline(section["z_mm"], color=GREY, linewidth=0.5, linestyle=":")
        axes.text(
            0.02, section["z_mm"], section["level"], color=GREY, va="bottom", transform=axes.get_yaxis_transform()
        )
    reach = 1.05 * np.nanmax([10, *worse, *better])
    axes.set(
        xlim=(-reach, reach), xlabel="better  <  % of the section's lung  >  worse", ylabel="z in the baseline (mm)"
    )
    axes.locator_params(nbins=5)
    axes.spines[["top", "right"]].set_visible(False)


def draw_histograms(axes: Axes, summary: dict[str, Any]) -> None:
    for section, style in zip(summary["sections"], ("-", "--", ":"), strict=False):
        edges, fractions = (np.array(section["histogram"][key]) for key in ("edges_hu", "fractions"))
        axes.plot((edges[1:] + edges[:-1]) / 2, 100 * fractions, style, color=INK, linewidth=1, label=section["level"])
    axes.set(xlabel="follow-up minus baseline (HU)", ylabel="% of the section's lung", ylim=(0, None))
    axes.legend(frameon=False, loc="upper left")
    axes.locator_params(nbins=5)
    axes.spines[["top", "right"]].set_visible(False)
