"""Multi-atlas segmentation by registration, for lungs that the rules lose to dense disease (paper, section III.C)."""

import numpy as np

from ildcad.ct.aerated import BONE_HU
from ildcad.ct.affine import Affine
from ildcad.ct.atlases import Atlas, make_atlas
from ildcad.ct.chest_wall import find_subpleural
from ildcad.ct.components import fill_holes, touching
from ildcad.ct.conventional import PARTLY_AERATED_HU, Conventional
from ildcad.ct.features import Features, normalised
from ildcad.ct.field import corners, resample
from ildcad.ct.filters import blur, bounding_box, close, dilate, erode
from ildcad.ct.matching import Stage, match
from ildcad.io.grid import Grid
from ildcad.threads import map_threads

# Stiff, and deaf to outlines that are far apart, so that an atlas spans the disease rather than shrink round it.
STAGE = Stage(7.0, steps=6, stiffness=25, outline_weight=120, outline_scale=0.04)
RIB_GAIN = 3.0
OUTSIDE = 0.5
"""The mask channel's value outside the lungs. A pattern counts only inside a mask, and this one is the ribs."""
THICKNESS_MM = 7.0
"""A thinner difference between the vote and the lung is the atlases' own error."""
FAT_HU = (-140, -50)
BRONCHOGRAM_ML, BRONCHOGRAM_SHARE = 1.0, 0.005


def complete_with_atlases(found: Conventional, hu: np.ndarray, grid: Grid, atlases: list[Atlas]) -> np.ndarray:
    """Add to each failed lung the dense regions beside it that most atlases call lung."""
    target = make_atlas(hu, found.labels, grid, margin_mm=130)
    votes = np.mean(map_threads(lambda atlas: _registered(atlas, target), atlases), axis=0)
    labels = found.labels.copy()
    for side in found.failed:
        voted = resample(votes[side - 1], target.grid, grid) >= 0.5
        box = bounding_box(voted | (labels == side), 40, grid.spacing)
        is_free = (labels[box] == 0) & (hu[box] < BONE_HU) & ~found.airways.mask[box] & ~found.fluid[box]
        extra, lung = voted[box] & (labels[box] == 0) & ~found.fluid[box], labels[box] == side
        extra &= ~close(hu[box] > BONE_HU, 12, grid.spacing)  # nothing gets out between the ribs
        extra &= ~_fatty(hu[box], grid)
        extra &= dilate(erode(extra, THICKNESS_MM, grid.spacing), 2 * THICKNESS_MM, grid.spacing)
        extra = _without_viscera(extra, lung, hu[box], grid)
        if extra.any():
            whole = close(touching(extra & is_free | lung, lung), THICKNESS_MM, grid.spacing)
            whole |= find_subpleural(whole, hu[box], grid.cropped(box), side).dense
            labels[box][fill_holes(whole) & is_free] = side
    return labels


def _fatty(hu: np.ndarray, grid: Grid) -> np.ndarray:
    """What marks the abdomen and the mediastinum, with the organs between. Diseased lung has no thick layer of it."""
    smooth = blur(hu, 1.5, grid.spacing)
    return close(erode((smooth > FAT_HU[0]) & (smooth < FAT_HU[1]), 2.5, grid.spacing), 12, grid.spacing)


def _without_viscera(region: np.ndarray, lung: np.ndarray, hu: np.ndarray, grid: Grid) -> np.ndarray:
    """Under the lung, only an air bronchogram tells consolidation from the organs below a raised diaphragm."""
    if not region.any() or np.maximum.accumulate(lung)[region].mean() > 0.5:
        return region
    air = hu < PARTLY_AERATED_HU
    bowel_gas = erode(air, 4, grid.spacing)
    deep = erode(region, 4, grid.spacing) & ~dilate(lung | bowel_gas, 10, grid.spacing)
    bronchi = air & deep
    if np.count_nonzero(bronchi) * grid.voxel_ml < BRONCHOGRAM_ML:
        return np.zeros_like(region)
    return region & dilate(blur(bronchi, 10, grid.spacing) > BRONCHOGRAM_SHARE, 20, grid.spacing)


def _features(atlas: Atlas, sides: list[int]) -> Features:
    grid, sigma_mm = atlas.grid, 0.6 * STAGE.scale_mm
    bone = 100 * blur(atlas.bone, sigma_mm, grid.spacing)
    ribs, mean, contrast = normalised(bone, np.ones_like(bone), 25, grid)
    mask = OUTSIDE + (1 - OUTSIDE) * blur(np.isin(atlas.labels, sides), sigma_mm, grid.spacing)
    return Features(np.stack([RIB_GAIN * ribs, mask], axis=-1), grid, grid, mean, contrast)


def _frame(atlas: Atlas, sides: list[int]) -> np.ndarray:
    """The corners of the lungs, but with the back taken from the ribs, since disease favours the back."""
    box = bounding_box(np.isin(atlas.labels, sides), 0, atlas.grid.spacing)
    frame, bone = corners(atlas.grid.cropped(box)), np.cumsum(atlas.bone[box[0], :, box[2]].sum(axis=(0, 2)))
    frame[1, 1] = max(frame[1, 1], atlas.grid.axis(1)[np.searchsorted(bone, 0.9 * bone[-1])])
    return frame


def _start(target: Atlas, atlas: Atlas, sides: list[int]) -> Affine:
    """Match the chests' width, depth and apex, which outlast most disease. The lungs' centre and height do not."""
    mine, theirs = _frame(target, sides), _frame(atlas, sides)
    stretch = np.clip(2 * np.diff(theirs - mine, axis=0)[0] / np.diff(theirs + mine, axis=0)[0], -0.3, 0.3)
    stretch[2] = stretch[:2].mean()
    end = 0 if target.labels[-1].any() and not target.labels[0].any() else 1  # the base, if the apex is cut off
    start, stop = (np.append(box[:, :2].mean(axis=0), box[end, 2]) for box in (mine, theirs))
    return Affine((start + stop) / 2, stop - start, np.diag(stretch))


def _registered(atlas: Atlas, target: Atlas) -> np.ndarray:
    """How far each of the target's voxels lies in the atlas's right lung, and in its left, from 0 to 1."""
    sides = np.unique(target.labels[target.labels > 0]).tolist()
    field = match([(_features(target, sides), _features(atlas, sides))], [STAGE], _start(target, atlas, sides))
    forward = field.end_to_end(target.grid)
    return np.stack([forward.warp((atlas.labels == side) * 1.0, atlas.grid, target.grid, outside=0) for side in (1, 2)])
