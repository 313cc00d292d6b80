"""The texture engine against a plain float64 twin built on SciPy."""

import numpy as np
import pytest
from scipy import ndimage, stats

from ildcad.texture.filters import derivative_bank, oriented_bank
from ildcad.texture.mirroring import MAX_REFLECTIONS, mirrored, nearest_inside
from ildcad.texture.moments import local_moments

ORDERS = [(0, 0), (0, 1), (1, 0), (0, 2), (1, 1), (2, 0)]


def plain_mirror(pixels, mask):
    nearest = ndimage.distance_transform_edt(~mask, return_distances=False, return_indices=True)
    at = np.indices(mask.shape)
    for _ in range(MAX_REFLECTIONS):
        at = np.clip(2 * nearest[:, *at] - at, 0, np.reshape(mask.shape, (2, 1, 1)) - 1)
    return pixels[*nearest[:, *at]]


def plain_moments(responses, points, radius):
    y, x = np.indices(responses[0].shape)
    rows = []
    for row, column in points:
        values = np.array(responses)[:, (y - row) ** 2 + (x - column) ** 2 <= radius**2]
        moments = [values.mean(1), values.std(1), stats.skew(values, 1), stats.kurtosis(values, 1, fisher=False)]
        rows.append(np.transpose(moments).ravel())
    return np.array(rows)


def assert_same_moments(found, expected):
    found, expected = found.reshape(len(found), -1, 4), expected.reshape(len(found), -1, 4)
    assert np.abs((found - expected)[..., :2] / expected[..., 1:2]).max() < 1e-3
    np.testing.assert_allclose(found[..., 2:], expected[..., 2:], rtol=1e-3, atol=1e-3)


def ellipse(shape, centre, radii):
    y, x = np.indices(shape)
    return ((y - centre[0]) / radii[0]) ** 2 + ((x - centre[1]) / radii[1]) ** 2 <= 1


@pytest.mark.parametrize("seed", range(6))
def test_nearest_pixels_and_mirroring_match_scipy(seed):
    random = np.random.default_rng(seed)
    mask = ndimage.gaussian_filter(random.normal(size=(70, 90)), seed) > 0.03
    pixels = random.normal(size=mask.shape).astype(np.float32)
    expected = ndimage.distance_transform_edt(~mask, return_distances=False, return_indices=True)
    np.testing.assert_array_equal(nearest_inside(mask), expected)
    np.testing.assert_array_equal(mirrored(pixels, mask), plain_mirror(pixels, mask))


def test_a_straight_border_is_a_mirror():
    pixels = np.tile(np.arange(8.0), (3, 1))
    assert mirrored(pixels, pixels < 5)[1].tolist() == [0, 1, 2, 3, 4, 3, 2, 1]


def test_the_2007_features_hold_on_faint_texture_at_the_top_of_15_bits():
    random = np.random.default_rng(1)
    mask = ellipse((900, 760), (450, 380), (230, 160))
    pixels = np.round(31000 + 2 * np.arange(760) + 40 * ndimage.gaussian_filter(random.gamma(1, size=mask.shape), 1))
    points, features = local_moments(pixels, mask, derivative_bank((1, 2, 4, 8, 16)), 128, 10)

    assert len(points) == mask[::10, ::10].sum()
    canvas = plain_mirror(pixels, mask)
    responses = [canvas] + [ndimage.gaussian_filter(canvas, s, order) for s in (1, 2, 4, 8, 16) for order in ORDERS]
    chosen = [0, len(points) // 3, len(points) // 2, -1]
    assert_same_moments(features[chosen], plain_moments(responses, points[chosen], 128))


def test_the_2010_features_steer_the_derivatives_over_two_lungs():
    mask = ellipse((150, 200), (70, 60), (35, 22)) | ellipse((150, 200), (80, 135), (30, 25))
    pixels = np.random.default_rng(2).normal(-800, 60, mask.shape).round()
    bank = oriented_bank((0.5, 1, 2))
    points, features = local_moments(pixels, mask, bank, 16, 8, anchor=(3, 13))

    responses = []
    for sigma in (0.5, 1, 2):
        g, x, y, xx, xy, yy = (ndimage.gaussian_filter(plain_mirror(pixels, mask), sigma, order) for order in ORDERS)
        directions = [(np.cos(angle), np.sin(angle)) for angle in np.radians([0, 60, 120])]
        responses += [g, xx + yy, *(c * x + s * y for c, s in directions)]
        responses += [c * c * xx + 2 * c * s * xy + s * s * yy for c, s in directions]
    assert len(set(bank.feature_names)) == 96
    assert (points % 8 == (3, 5)).all()
    assert_same_moments(features, plain_moments(responses, points, 16))


def test_flat_and_empty_masks_give_finite_features():
    bank = derivative_bank((1,))
    _, flat = local_moments(np.full((40, 40), 7.0), np.ones((40, 40), bool), bank, 5, 8)
    assert flat[:, :4].tolist() == [[7, 0, 0, 0]] * 25
    assert local_moments(np.ones((40, 40)), np.zeros((40, 40), bool), bank, 5, 8)[1].shape == (0, 28)
