"""The paper's registration (section III.B): affine, then a cubic B-spline, both by mutual information.

SimpleITK fits the affine part. Its optimisers visit every B-spline coefficient for every sample, which takes many
minutes on a chest, so the paper's stochastic gradient descent is done here, on the 64 that each sample touches.
"""

from functools import partial

import numpy as np
import SimpleITK as sitk

from ildcad.compiled import kernel
from ildcad.ct.affine import Affine
from ildcad.ct.field import Field, corners, places_on, points_of, sample, spanning
from ildcad.ct.filters import blur, reduce
from ildcad.io.grid import Grid
from ildcad.progress import Progress, silent
from ildcad.separable import along_each_axis, gaussian_weights
from ildcad.threads import map_threads

HALVED_MM = 1.4
"""The paper's voxels after it halved them."""
CONTROL_VOXELS = 8
AFFINE_LEVELS, AFFINE_ITERATIONS = 4, 512
SPLINE_ITERATIONS = (512, 512, 512, 512, 300)
BINS, SAMPLES = 32, 4096
FIRST_STEP = 0.25
"""How many voxels the first step of each level moves the image."""
RANGE_HU = (-1024, 1000)

Volume = tuple[np.ndarray, Grid]


def match_by_mutual_information(
    first: sitk.Image, second: sitk.Image, start: Affine, progress: Progress = silent
) -> Field:
    """The half-way field between two scans, as ``matching.match`` gives it. Whole scans are matched, not just lungs."""
    progress(0, "Registering")
    fixed, moving = (
        (np.clip(hu, *RANGE_HU), grid) for hu, grid in (reduce(each, HALVED_MM) for each in (first, second))
    )
    low, high = corners(fixed[1])
    nodes = spanning((low, high), max(min(fixed[1].spacing) * CONTROL_VOXELS / 2, 4))
    points = points_of(nodes)
    field = Field(_affine_moves(fixed, moving, start, points), nodes)
    random = np.random.default_rng(0)
    for level, iterations in enumerate(SPLINE_ITERATIONS):
        progress((1 + level) / (1 + len(SPLINE_ITERATIONS)), "Registering")
        factor = 2 ** (len(SPLINE_ITERATIONS) - 1 - level)
        lattice = spanning((low, high), np.multiply(fixed[1].spacing, CONTROL_VOXELS * factor))
        first_level, second_level = map_threads(partial(_shrunk, factor=factor), (fixed, moving))
        coefficients = _descend(first_level, second_level, field, lattice, iterations, random)
        moves = np.zeros((points.size // 3, 3), np.float32)
        _spline(coefficients, lattice.index(points.reshape(-1, 3)), moves, False)
        field = Field(field.vectors + moves.reshape(points.shape), nodes)
    middles = (points + field.vectors / 2).reshape(-1, 3)
    halfway = spanning(
        (middles.min(axis=0), np.where(high > low, middles.max(axis=0), middles.min(axis=0))), nodes.spacing[0]
    )
    return Field(field.at(field.scaled(0.5).sources(points_of(halfway))), halfway)


def _shrunk(volume: Volume, factor: int) -> Volume:
    """One level of a Gaussian pyramid."""
    values, grid = volume
    factor = min(factor, max(1, int(np.sqrt(values.size / 8000)) * 2))  # a joint histogram needs some thousand values
    coarse = spanning(corners(grid), np.multiply(grid.spacing, max(1, factor // 2)))
    axes = zip(places_on(grid, coarse), grid.shape, strict=True)
    return along_each_axis(values, [gaussian_weights(places, size, factor / 2) for places, size in axes]), coarse


def _affine_moves(fixed: Volume, moving: Volume, start: Affine, points: np.ndarray) -> np.ndarray:
    axes = np.flatnonzero(np.array(fixed[1].size) > 1)

    def image(values: np.ndarray, grid: Grid) -> sitk.Image:
        result = sitk.GetImageFromArray(values.reshape(np.take(grid.size, axes)[::-1]))
        result.SetOrigin(np.take(grid.origin, axes).tolist())
        result.SetSpacing(np.take(grid.spacing, axes).tolist())
        return result

    centre, shift, matrix = start.centre - start.shift / 2, start.shift.copy(), np.eye(3)
    transform = sitk.AffineTransform(len(axes))
    transform.SetCenter(centre[axes].tolist())
    transform.SetTranslation(shift[axes].tolist())
    for factor in 2 ** np.arange(AFFINE_LEVELS)[::-1]:
        images = [image(*level) for level in map_threads(partial(_shrunk, factor=factor), (fixed, moving))]
        method = sitk.ImageRegistrationMethod()
        method.SetMetricAsMattesMutualInformation(BINS)
        method.SetMetricSamplingStrategy(method.RANDOM)
        method.SetMetricSamplingPercentage(min(1, 2 * SAMPLES / images[0].GetNumberOfPixels()), 1)
        method.MetricUseFixedImageGradientFilterOff()
        method.MetricUseMovingImageGradientFilterOff()
        method.SetInterpolator(sitk.sitkLinear)
        method.SetOptimizerAsGradientDescent(1, AFFINE_ITERATIONS, 1e-5, 20, method.EachIteration, 0.3 * factor)
        method.SetOptimizerScalesFromPhysicalShift()
        method.SetInitialTransform(transform)
        before = transform.GetParameters()
        try:
            method.Execute(*images)
        except RuntimeError:  # too few voxels overlap at this level
            transform.SetParameters(before)
    matrix[np.ix_(axes, axes)], shift[axes] = (
        np.reshape(transform.GetMatrix(), (len(axes), -1)),
        transform.GetTranslation(),
    )
    return Affine(centre, shift, matrix - np.eye(3)).at(points)


def _descend(
    fixed: Volume, moving: Volume, earlier: Field, lattice: Grid, iterations: int, random: np.random.Generator
) -> np.ndarray:
    """The coefficients of the B-spline that this level adds, with new random samples at each iteration."""
    values, grid = moving
    channels, inside = _with_slopes(values, grid), corners(grid) + np.outer((-0.5, 0.5), grid.spacing)
    coefficients, gain = np.zeros((*np.add(lattice.shape, 3), 3), np.float32), 0.0
    low, high = corners(fixed[1])
    for iteration in range(iterations):
        points = random.uniform(low, high, (SAMPLES, 3))
        places, moves = lattice.index(points), earlier.at(points)
        _spline(coefficients, places, moves, False)
        moved = points + moves
        found = sample(channels, grid, moved)
        is_inside = ((moved >= inside[0]) & (moved <= inside[1])).all(axis=1)
        forces = found[:, 1:] * information_slopes(sample(*fixed, points), found[:, 0], is_inside)[:, None]
        if not gain:
            trial, moves = np.zeros_like(coefficients), np.zeros_like(moves)
            _spline(trial, places, forces, True)
            _spline(trial, places, moves, False)
            voxel_mm = min(lattice.spacing) / CONTROL_VOXELS
            gain = FIRST_STEP * voxel_mm / (np.percentile(np.linalg.norm(moves, axis=1), 99) + 1e-9)
        _spline(coefficients, places, forces * np.float32(gain / (1 + iteration / 50) ** 0.602), True)
    return coefficients


def _with_slopes(values: np.ndarray, grid: Grid) -> np.ndarray:
    """Each voxel's value and its derivatives along x, y and z, side by side."""
    channels = np.zeros((*values.shape, 4), np.float32)

    def fill(z: int) -> None:
        below, above = max(z - 1, 0), min(z + 1, len(values) - 1)
        channels[z, ..., 0] = values[z]
        channels[z, ..., 3] = (values[above] - values[below]) / (max(above - below, 1) * grid.spacing[2])
        for axis in np.flatnonzero(np.array(grid.size[:2]) > 1):
            channels[z, ..., 1 + axis] = np.gradient(values[z], grid.spacing[axis], axis=1 - axis)

    map_threads(fill, range(len(values)))
    return channels


def information_slopes(fixed_hu: np.ndarray, moving_hu: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """How the mutual information of paired samples grows with each moving value, up to a common factor."""
    fixed, moving = ((hu - RANGE_HU[0]) * np.float32((BINS - 1.001) / np.ptp(RANGE_HU)) for hu in (fixed_hu, moving_hu))
    cells, share = np.rint(fixed).astype(int) * BINS + moving.astype(int), moving % 1
    joint = np.bincount(cells, weights * (1 - share), BINS**2) + np.bincount(cells + 1, weights * share, BINS**2)
    joint = blur(joint.reshape(1, BINS, BINS), 0.6, (1, np.inf, 1))[0] + 0.1
    surprise = np.log(joint / joint.sum(axis=0)).ravel()
    return (surprise[cells + 1] - surprise[cells]) * weights


@kernel
def _spline(coefficients: np.ndarray, places: np.ndarray, vectors: np.ndarray, spread: bool) -> None:
    """Add the spline's value at each place to its vector, or ``spread`` each vector onto the coefficients.

    A place is an index on the lattice, and the coefficients start one node before it.
    """
    weights, first = np.empty((3, 4), np.float32), np.empty(3, np.int64)
    for n in range(len(places)):
        for axis in range(3):
            first[axis] = min(max(int(places[n, axis]), 0), coefficients.shape[2 - axis] - 4)
            t = min(places[n, axis] - first[axis], 1)
            weights[axis, 0], weights[axis, 1] = (1 - t) ** 3 / 6, (3 * t**3 - 6 * t**2 + 4) / 6
            weights[axis, 2], weights[axis, 3] = (3 * (t + t**2 - t**3) + 1) / 6, t**3 / 6
        x, y, z = vectors[n, 0], vectors[n, 1], vectors[n, 2]
        for corner in range(64):
            i, j, k = corner & 3, corner >> 2 & 3, corner >> 4
            weight = weights[0, i] * weights[1, j] * weights[2, k]
            at_z, at_y, at_x = np.uint64(first[2] + k), np.uint64(first[1] + j), np.uint64(first[0] + i)
            if spread:
                coefficients[at_z, at_y, at_x, 0] += weight * x
                coefficients[at_z, at_y, at_x, 1] += weight * y
                coefficients[at_z, at_y, at_x, 2] += weight * z
            else:
                x += weight * coefficients[at_z, at_y, at_x, 0]
                y += weight * coefficients[at_z, at_y, at_x, 1]
                z += weight * coefficients[at_z, at_y, at_x, 2]
        vectors[n, 0], vectors[n, 1], vectors[n, 2] = x, y, z
