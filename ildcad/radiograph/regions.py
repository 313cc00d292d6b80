"""The eight regions of the 2007 paper (section III.E and figure 3)."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from ildcad.radiograph.chest import SIDES, Chest
from ildcad.radiograph.framing import Box

ZONES = ("top", "middle", "bottom", "perihilar")
REGIONS = tuple((side, zone) for side in SIDES.values() for zone in ZONES)
"""Side and zone of regions 1 to 8."""


@dataclass(frozen=True)
class RegionScore:
    number: int
    name: str
    side: str
    zone: str
    score: float | None
    """The mean probability, or None where the lung is absent."""
    area_cm2: float


def divide_lungs(chest: Chest) -> sitk.Image:
    """Labels 1 to 8, four of equal area in each lung.

    The perihilar circles share a centre, that of both lungs' mass, and each takes a quarter of its lung. Horizontal
    lines cut the rest into three.
    """
    inside = chest.labels > 0
    rows, columns = (
        (np.arange(len(counts)) - np.average(np.arange(len(counts)), weights=counts)).astype(np.float32) * float(size)
        for counts, size in zip((inside.sum(axis=1), inside.sum(axis=0)), chest.pixel_mm, strict=True)
    )
    regions = np.zeros(inside.shape, np.uint8)
    for label in SIDES:
        if not (lung := chest.labels == label).any():
            continue
        box = Box.around(lung).slices
        lung = lung[box]
        distances = rows[box[0], None] ** 2 + columns[box[1]] ** 2
        within = distances[lung]
        perihilar = lung & (distances <= np.partition(within, len(within) // 4)[len(within) // 4])
        rest = lung & ~perihilar
        widths = rest.sum(axis=1)
        third = np.minimum(3 * (widths.cumsum() - widths / 2) // max(widths.sum(), 1), 2).astype(np.uint8)
        first = len(ZONES) * (label - 1) + 1
        regions[box] += rest * (first + third)[:, None] + perihilar * np.uint8(first + ZONES.index("perihilar"))
    return chest.radiograph.like(regions)


def region_scores(probability: sitk.Image, regions: sitk.Image) -> tuple[RegionScore, ...]:
    labels, values = (sitk.GetArrayViewFromImage(image).ravel() for image in (regions, probability))
    starts = np.append(0, np.flatnonzero(labels[1:] != labels[:-1]) + 1)  # of the runs of one label
    runs = np.diff(starts, append=len(labels)), np.add.reduceat(values, starts)
    counts, sums = (np.bincount(labels[starts], weights, len(REGIONS) + 1).tolist() for weights in runs)
    pixel_cm2 = float(np.prod(regions.GetSpacing())) / 100
    return tuple(
        RegionScore(n, f"{side} {zone}", side, zone, sums[n] / counts[n] if counts[n] else None, counts[n] * pixel_cm2)
        for n, (side, zone) in enumerate(REGIONS, 1)
    )
