"""The fast registration: affine, then deformable from coarse to fine, by Gauss-Newton steps in a half-way space.

A field u on that space joins the point x - u/2 of the first scan to x + u/2 of the second.
"""

from dataclasses import dataclass

import numpy as np

from ildcad.ct.affine import Affine
from ildcad.ct.equations import COUNT, HESSIAN, MISMATCH, SLOPE, neighbour_table, node_sums, relax, symmetric_inverses
from ildcad.ct.features import Features
from ildcad.ct.field import Field, corners, points_of, sample, spanning, volume_factor
from ildcad.ct.filters import blur, bounding_box, dilate
from ildcad.ct.sampling import warp_features
from ildcad.progress import Progress, silent
from ildcad.threads import map_threads

DAMPING = 1.2
"""Central differences understate a gradient, so a plain step would overshoot."""
LEAST_VOLUME_FACTOR = 0.3
"""No half of the move may squeeze any place below this. It keeps the field far from folding."""


@dataclass(frozen=True)
class Stage:
    scale_mm: float
    steps: int
    stride: int = 2
    """Voxels from one node of the field to the next."""
    stiffness: float = 1.0
    outline_weight: float = 8.0
    outline_scale: float = 1.0


class _Pair:
    """Two scans at one scale, on the nodes and voxels of the half-way space that either one's mask reaches."""

    def __init__(self, scans: tuple[Features, Features], stage: Stage, affine: Affine, rest: Field | None) -> None:
        self.scans, self.stage = scans, stage
        reach = np.concatenate(
            [affine.halfway_box(scan.grid, half) for scan, half in zip(scans, (-0.5, 0.5), strict=True)]
        )
        nodes = spanning((reach.min(axis=0), reach.max(axis=0)), stage.stride * stage.scale_mm)
        points = points_of(nodes)
        bends = rest.at(points) if rest else np.zeros_like(points)
        moves = (affine.at(points) + bends) / 2
        first, second = (
            sample(scan.mask, scan.grid, points + sign * moves) for scan, sign in zip(scans, (-1, 1), strict=True)
        )
        active = dilate(first + second > 0.1, 1.01 * nodes.spacing[0], nodes.spacing)
        box = bounding_box(active, nodes.spacing[0], nodes.spacing)
        self.nodes, self.points = nodes.cropped(box), points[box]
        self.active, self.bends = active[box].copy(), bends[box].copy()
        self.trust = np.ones(self.nodes.shape, np.float32)
        voxels = (np.array(self.nodes.shape) - 1) * stage.stride + 1
        self.warped = np.full((2, *voxels, 2), np.nan, np.float32)

    def sums(self, affine: Affine) -> np.ndarray:
        """Each active node's terms, as means over its voxels, with lengths in voxels."""
        stage, field = self.stage, Field(affine.at(self.points) + self.bends, self.nodes)

        def warp(which: int) -> None:
            scan = self.scans[which]
            seen = scan.grid.index(corners(scan.scan) + np.outer((-0.5, 0.5), scan.scan.spacing)).astype(np.float32)
            seen[:, np.array(scan.scan.size) == 1] = 0
            positions = field.scaled(which - 0.5).positions_in(scan.grid)
            warp_features(scan.channels, seen, positions, self.active, stage.stride, self.warped[which])

        map_threads(warp, (0, 1))
        sums = node_sums(*self.warped, stage.stride, self.trust, stage.outline_weight, stage.outline_scale)
        # Where the patterns disagree, as in new disease, they count for less and the field stays smooth.
        local = blur(sums[..., MISMATCH : COUNT + 1], 1.2, (1, 1, 1))
        self.trust = 0.6 / (0.1 + (local[..., 0] + 0.1) / (local[..., 1] + 0.1))
        return sums[self.active] / stage.stride ** sum(length > 1 for length in self.nodes.size)

    def smoothed(self, sigma_nodes: float) -> tuple[np.ndarray, np.ndarray]:
        """The sum of the bends of the active nodes nearby, and of their weights."""
        weights = self.active[..., None].astype(np.float32)
        return blur(self.bends * weights, sigma_nodes, (1, 1, 1)), blur(weights, sigma_nodes, (1, 1, 1))


def match(
    scans: list[tuple[Features, Features]], stages: list[Stage], affine: Affine, progress: Progress = silent
) -> Field:
    """The field, over all that either scan covers, from both scans' features at each stage and a first guess."""
    rest = None
    pair = _Pair(scans[0], stages[0], affine, rest)
    for _ in range(10):
        sums = pair.sums(affine)
        affine = affine.stepped(
            pair.points[pair.active], DAMPING * sums[:, HESSIAN], sums[:, SLOPE] * stages[0].scale_mm
        )
    for number, (features, stage) in enumerate(zip(scans, stages, strict=True)):
        progress((number / len(stages)) ** 2, "Registering")
        pair = _Pair(features, stage, affine, rest)
        _deform(pair, affine)
        rest = _unfolded(_continued(pair), affine)
    reach = np.concatenate(
        [affine.halfway_box(scan.scan, half) for scan, half in zip(scans[0], (-0.5, 0.5), strict=True)]
    )
    margin = 20 * (np.array(pair.nodes.size) > 1)
    whole = spanning(
        (reach.min(axis=0) - margin, reach.max(axis=0) + margin), pair.nodes.spacing[0], corners(pair.nodes)[0]
    )
    points = points_of(whole)
    assert rest
    return Field(affine.at(points) + rest.at(points), whole)


def _deform(pair: _Pair, affine: Affine) -> None:
    """Each step pulls the field towards a smoothed copy of itself, so that it resists bending more than stretching."""
    stage, neighbours = pair.stage, neighbour_table(pair.active)
    links = (neighbours < len(neighbours)).sum(axis=1).astype(np.float32)
    stiffness = stage.stiffness / stage.stride**2
    for _ in range(stage.steps):
        sums = pair.sums(affine)
        total, weights = pair.smoothed(2)
        rough = np.zeros((len(links) + 1, 3), np.float32)
        rough[:-1] = (pair.bends[pair.active] - 0.8 * total[pair.active] / weights[pair.active]) / stage.scale_mm
        tension = sum(rough[side] for side in neighbours.T) - links[:, None] * rough[:-1]
        inverses = symmetric_inverses(DAMPING * sums[:, :6], stiffness * (links + np.float32(0.01)))
        step = np.zeros_like(rough)
        relax(inverses, stiffness * tension - sums[:, SLOPE], neighbours, stiffness, 12, step)
        pair.bends[pair.active] += np.clip(step[:-1], -1.5, 1.5) * stage.scale_mm


def _continued(pair: _Pair) -> Field:
    """The bends, carried smoothly outwards from the active nodes."""
    (near, near_weights), (far, far_weights) = pair.smoothed(1), pair.smoothed(4)
    outside = (near + 0.05 * far) / (near_weights + 0.05 * far_weights + 1e-6)
    return Field(np.where(pair.active[..., None], pair.bends, outside), pair.nodes)


def _unfolded(rest: Field, affine: Affine) -> Field:
    """Smooth the field just where it comes near to folding."""
    for _ in range(30):
        gradient = rest.gradient() + affine.matrix.astype(np.float32)[..., None, None, None]
        is_tight = np.minimum(volume_factor(gradient, -0.5), volume_factor(gradient, 0.5)) < LEAST_VOLUME_FACTOR
        if not is_tight.any():
            break
        share = np.minimum(8 * blur(is_tight, 1, (1, 1, 1)), 1)[..., None]
        rest = Field(rest.vectors + share * (rest.smoothed(rest.grid.spacing[0]).vectors - rest.vectors), rest.grid)
    return rest
