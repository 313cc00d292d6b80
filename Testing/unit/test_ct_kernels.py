"""Each fast kernel agrees with a plain, slow twin."""

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from ildcad.ct.bspline import _spline
from ildcad.ct.components import Parts, fill_holes
from ildcad.ct.equations import COUNT, HESSIAN, SLOPE, neighbour_table, node_sums, relax, symmetric_inverses
from ildcad.ct.field import Field, points_of, resample, sample, volume_factor
from ildcad.ct.filters import blur, dilate, reduce
from ildcad.ct.sampling import CUBIC, LINEAR, NEAREST
from ildcad.ct.surfaces import thin_plate
from ildcad.io.grid import Grid


@pytest.fixture(params=range(5))
def random(request):
    return np.random.default_rng(request.param)


def random_grid(random, low=1, high=14):
    return Grid.at(random.uniform(-9, 9, 3), random.uniform(0.6, 3, 3), random.integers(low, high, 3))


def indices(grid, points):
    return np.moveaxis(grid.index(points)[..., ::-1], -1, 0)


def test_blur_is_scipys_gaussian(random):
    grid = random_grid(random)
    values = random.normal(size=grid.shape).astype(np.float32)
    expected = ndimage.gaussian_filter(values, np.divide(2, grid.spacing[::-1]), mode="nearest", truncate=2.5)
    np.testing.assert_allclose(blur(values, 2, grid.spacing), expected, atol=1e-5)


@pytest.mark.parametrize("radius_mm", [0.5, 4.3, 25])
def test_dilation_is_a_threshold_on_the_distance(random, radius_mm):
    grid = random_grid(random, 1, 45)
    mask = random.random(grid.shape) < 0.5 / radius_mm**3 / 20
    mask[tuple(random.integers(grid.shape))] = True
    expected = ndimage.distance_transform_edt(~mask, grid.spacing[::-1]) <= radius_mm
    np.testing.assert_array_equal(dilate(mask, radius_mm, grid.spacing), expected)


def test_block_means_are_itks(random):
    grid = Grid((1, 2, 3), (0.7, 1, 5), tuple(random.integers(6, 20, 3).tolist()))
    image = grid.image(random.integers(-1000, 1000, grid.shape, np.int16))
    (means, coarse), expected = reduce(image, 2), sitk.BinShrink(sitk.Cast(image, sitk.sitkFloat32), (3, 2, 1))
    assert coarse.matches(Grid.of(expected))
    np.testing.assert_allclose(means, sitk.GetArrayFromImage(expected), atol=1e-3)


@pytest.mark.parametrize("in_plane", [False, True])
def test_parts_are_scipys_labels(random, in_plane):
    mask, region = random.random((2, *random_grid(random, 2).shape)) < 0.4
    structure = ndimage.generate_binary_structure(3, 1)
    structure[[0, 2]] &= not in_plane
    (numbers, count), parts = ndimage.label(mask, structure), Parts(mask, in_plane)
    assert len(parts.sizes) == count
    for number in range(count):
        np.testing.assert_array_equal(parts.one(number), numbers == number + 1)
    np.testing.assert_allclose(parts.share_in(region), ndimage.mean(region, numbers, range(1, count + 1)))


def test_a_tube_through_every_slice_is_a_hole():
    mask = np.zeros((3, 7, 7), bool)
    mask[:, 1:6, 1:6] = True
    np.testing.assert_array_equal(fill_holes(mask & (np.arange(49).reshape(7, 7) != 24)), mask)


@pytest.mark.parametrize("order", [NEAREST, LINEAR])
def test_warping_and_sampling_are_scipys(random, order):
    source, target, nodes = random_grid(random), random_grid(random), random_grid(random, 1, 5)
    values, vectors = random.normal(size=source.shape), random.normal(size=(*nodes.shape, 3)).astype(np.float32)
    nodes = Grid.at(np.array(target.origin), np.multiply(target.spacing, target.size), np.maximum(nodes.size, 2))
    vectors, points = np.resize(vectors, (*nodes.shape, 3)), points_of(target)
    moves = np.stack(
        [ndimage.map_coordinates(vectors[..., c], indices(nodes, points), order=1, mode="nearest") for c in range(3)],
        -1,
    )
    for found, places in (
        (Field(vectors, nodes).warp(values, source, target, order), points + moves),
        (resample(values, source, target, order), points),
        (sample(values, source, points) if order else resample(values, source, target, order), points),
    ):
        expected = ndimage.map_coordinates(values, indices(source, places), order=order, mode="nearest")
        assert np.mean(np.abs(found - expected) < 1e-3) > 0.995


def test_cubic_warping_is_exact_for_a_parabola(random):
    grid, shift = Grid((0, 0, 0), (1, 2, 3), (9, 9, 9)), random.uniform(-1, 1, 3).astype(np.float32)
    field = Field(np.broadcast_to(shift, (*grid.shape, 3)), grid)
    found = field.warp((points_of(grid) ** 2).sum(axis=-1), grid, grid, CUBIC)
    np.testing.assert_allclose(
        found[2:-2, 2:-2, 2:-2], ((points_of(grid) + shift) ** 2).sum(-1)[2:-2, 2:-2, 2:-2], 1e-4
    )


def test_an_affine_field_has_its_determinant_and_inverse(random):
    grid, matrix = Grid((-50, -50, -50), (10, 10, 10), (11, 11, 11)), random.uniform(-0.2, 0.2, (3, 3))
    field, points = Field((points_of(grid) @ matrix.T).astype(np.float32), grid), random.uniform(-20, 20, (30, 3))
    np.testing.assert_allclose(volume_factor(field.gradient(), 1), np.linalg.det(np.eye(3) + matrix), rtol=1e-4)
    np.testing.assert_allclose(field.sources(points), np.linalg.solve(np.eye(3) + matrix, points.T).T, atol=0.02)


def test_node_sums_add_up_to_the_plain_sums(random):
    first, second = random.uniform(0.1, 1, (2, 7, 10, 4, 2)).astype(np.float32)
    sums = node_sums(first, second, 3, np.full((3, 4, 2), 0.7, np.float32), 2.0, 0.5).sum(axis=(0, 1, 2))
    mean, difference, inside = (first + second) / 2, second - first, first[..., 1] * second[..., 1]
    slopes = np.stack([ndimage.correlate1d(mean, [-0.5, 0, 0.5], axis, mode="nearest") for axis in (2, 1, 0)], -1)
    weights = np.stack([0.7 * inside / (1 + difference[..., 0] ** 2 / 4), 2 / (1 + 4 * difference[..., 1] ** 2)], -1)
    np.testing.assert_allclose(sums[HESSIAN], np.einsum("zyxc,zyxci,zyxcj->ij", weights, slopes, slopes), atol=1e-3)
    np.testing.assert_allclose(sums[SLOPE], np.einsum("zyxc,zyxci->i", weights * difference, slopes), atol=1e-3)
    assert sums[COUNT] == pytest.approx(inside.sum(), rel=1e-4)


def test_relaxation_solves_the_linear_system(random):
    neighbours = neighbour_table(random.random((3, 4, 3)) < 0.8)
    count, links = len(neighbours), (neighbours < len(neighbours)).sum(axis=1).astype(np.float32)
    roots, loads = random.normal(size=(count, 3, 3)), random.normal(size=(count, 3)).astype(np.float32)
    hessians = (roots @ roots.transpose(0, 2, 1) + np.eye(3)).astype(np.float32)
    values = np.zeros((count + 1, 3), np.float32)
    relax(symmetric_inverses(hessians[:, *np.triu_indices(3)], links), loads, neighbours, 1.0, 200, values)
    found = np.einsum("nij,nj->ni", hessians, values[:-1]) + links[:, None] * values[:-1] - values[neighbours].sum(1)
    np.testing.assert_allclose(found, loads, atol=1e-3)


def test_the_spline_is_scipys_and_spreading_is_its_transpose(random):
    coefficients, forces = random.normal(size=(6, 7, 8, 3)).astype("f4"), random.normal(size=(20, 3)).astype("f4")
    places, values, spread = random.uniform(0, 2, (20, 3)), np.zeros_like(forces), np.zeros_like(coefficients)
    _spline(coefficients, places, values, False)
    _spline(spread, places, forces, True)
    expected = ndimage.map_coordinates(coefficients[..., 1], places.T[::-1] + 1, prefilter=False)
    np.testing.assert_allclose(values[:, 1], expected, atol=1e-5)
    assert np.vdot(values, forces) == pytest.approx(np.vdot(coefficients, spread), abs=1e-4)


def test_the_thin_plate_bridges_a_hole_in_a_dome():
    rows, columns = np.mgrid[-15:16, -10:11]
    dome, known = 80 - 0.03 * rows**2 - 0.1 * columns**2, np.hypot(rows, columns) > 6
    np.testing.assert_allclose(thin_plate(dome * known, 100.0 * known, 2), dome, atol=0.1)
