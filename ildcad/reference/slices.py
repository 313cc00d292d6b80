"""The coronal slices that a reader steps through, and outlines proposed on them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import SimpleITK as sitk

from ildcad.io.arrays import array_view
from ildcad.io.grid import Grid
from ildcad.reference.annotation import Outline
from ildcad.reference.polygons import Vertices, checked_outline, crosses_itself, signed_area, simplified, traced
from ildcad.reference.silhouette import Silhouette

LEAST_PROPOSAL_MM2 = 60.0
TOLERANCE_MM = 1.2
SMOOTHING_MM = 1.5


def slice_levels(lungs: Silhouette, step_mm: float) -> np.ndarray:
    """LPS y from front to back. They are counted from the lungs' middle, so halving the step keeps every slice."""
    front, back = lungs.box[:, 1]
    reach = int((back - front) / 2 / step_mm)
    return ((front + back) / 2 + step_mm * np.arange(-reach, reach + 1)).round(2)


def propose_outlines(lesions: sitk.Image, levels_mm: np.ndarray) -> tuple[Outline, ...]:
    """A 3D mask's sections as outlines with few enough points to edit. None is accepted yet."""
    from scipy import ndimage

    grid, outlines = Grid.of(lesions), []
    origin, spacing = np.array(grid.origin[::2]), np.array(grid.spacing[::2])
    for y_mm in levels_mm.tolist():
        section = array_view(lesions)[:, np.abs(grid.axis(1) - y_mm).argmin()] > 0
        section = ndimage.gaussian_filter(section.astype(np.float32), SMOOTHING_MM / spacing[::-1]) > 0.5
        for ring in _without_holes(section, LEAST_PROPOSAL_MM2 / spacing.prod()):
            ring = origin + ring * spacing
            options = (simplified(ring, TOLERANCE_MM * share) for share in (1, 0.5, 0.1))
            vertices = next((few for few in options if len(few) > 2 and not crosses_itself(few)), ring)
            outlines.append(Outline(y_mm, checked_outline(vertices), "proposed", is_accepted=False))
    return tuple(outlines)


def redrawn(outline: Outline, vertices: Vertices) -> Outline:
    """To edit a proposal is to accept it."""
    return Outline(outline.y_mm, vertices, "drawn" if outline.origin == "drawn" else "proposed and edited")


def judged(outlines: Sequence[Outline], chosen: Sequence[Outline], is_accepted: bool) -> tuple[Outline, ...]:
    """The outlines after the proposals among ``chosen`` are accepted, or else deleted."""
    waiting = {outline for outline in chosen if not outline.is_accepted}
    kept = (outline for outline in outlines if is_accepted or outline not in waiting)
    return tuple(replace(outline, is_accepted=True) if outline in waiting else outline for outline in kept)


def _without_holes(section: np.ndarray, least_pixels: float) -> list[np.ndarray]:
    """An outline has no hole, so a rind of disease round healthy lung is cut into parts that meet."""
    from scipy import ndimage

    pieces, count = ndimage.label(section)
    rings = []
    for piece in (pieces == number for number in range(1, count + 1)):
        if np.count_nonzero(piece) < least_pixels:
            continue
        holes = [ring for ring in traced(piece) if signed_area(ring) < -least_pixels]
        cuts = sorted({0, len(piece), *(round(hole[:, 1].mean()) for hole in holes)})
        for top, bottom in pairwise(cuts):
            rings += [
                ring + np.array([0, top]) for ring in traced(piece[top:bottom]) if signed_area(ring) > least_pixels / 4
            ]
    return rings
