"""The 2007 paper's features, map, regions and choice of training samples, on drawn lungs."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image
from scipy import ndimage

from ildcad.errors import InputError
from ildcad.io.pose import Pose
from ildcad.io.radiographs import radiograph_from_image
from ildcad.radiograph.chest import Chest
from ildcad.radiograph.framing import resized
from ildcad.radiograph.given_lungs import lung_labels
from ildcad.radiograph.regions import divide_lungs, region_scores
from ildcad.radiograph.samples import Samples
from ildcad.radiograph.texture_features import TextureFeatures
from ildcad.radiograph.training import CaseSamples, TrainingSettings, case_samples, training_set

SHAPE = (500, 601)
Y, X = np.indices(SHAPE)
RIGHT = ((Y - 250) / 200) ** 2 + ((X - 160) / 110) ** 2 < 1
SMALL_LEFT = ((Y - 230) / 170) ** 2 + ((X - 430) / 90) ** 2 < 1
LABELS = (RIGHT + 2 * SMALL_LEFT).astype(np.uint8)
TEXTURE = 9000 + 3000 * ndimage.gaussian_filter(np.random.default_rng(0).normal(size=SHAPE), 3)


def chest(pixels=TEXTURE, labels=LABELS, spacing=(0.143, 0.143)):
    radiograph = radiograph_from_image(sitk.GetImageFromArray(pixels), spacing)
    return Chest(radiograph, radiograph.like(labels))


def test_there_are_126_features_on_a_grid_of_ten_pixels():
    features = TextureFeatures(standardise=False)
    samples = features.samples(chest())
    assert samples.features.shape[1] == len(set(features.names)) == 126
    assert sorted(samples.points.tolist()) == (10 * np.argwhere(LABELS[::10, ::10])).tolist()
    np.testing.assert_allclose(samples.features[:, -2:].std(axis=0), 1, rtol=1e-4)
    centre = np.flatnonzero((samples.points == (250, 160)).all(axis=1))[0]
    np.testing.assert_allclose(samples.features[centre, -2:], 0, atol=1e-6)


def test_the_left_lung_is_flipped_to_resemble_the_right():
    samples = TextureFeatures().samples(chest(TEXTURE + TEXTURE[:, ::-1], RIGHT + np.uint8(2) * RIGHT[:, ::-1]))
    right, left = np.split(samples.features, 2)
    np.testing.assert_allclose(right, left, atol=1e-5)


def test_a_models_features_ignore_gain_and_offset():
    first, second = (TextureFeatures().samples(chest(pixels)).features for pixels in (TEXTURE, TEXTURE / 128 - 20))
    assert np.abs((first - second) / first.std(axis=0)).max() < 0.02


def test_scales_are_millimetres():
    features = TextureFeatures(standardise=False)
    fine, coarse = (
        features.samples(chest(TEXTURE[:, ::step], LABELS[:, ::step], (0.143 * step, 0.143))) for step in (1, 2)
    )
    columns = [features.names.index(name) for name in ("image_sd", "Gx_s4_sd", "Gxx_s8_sd", "Gy_s16_sd")]
    np.testing.assert_allclose(
        coarse.features[:, columns].mean(axis=0), fine.features[:, columns].mean(axis=0), rtol=0.03
    )


def test_the_map_is_the_mean_posterior_within_the_disc():
    points = 10.0 * np.argwhere(LABELS[::10, ::10])
    posteriors = np.random.default_rng(1).random(len(points))
    found = TextureFeatures().probability_map(Samples(points, points), posteriors, chest())
    own_lung = LABELS[tuple(points.astype(int).T)]
    for pixel in np.argwhere(LABELS)[::1777]:
        near = (((points - pixel) ** 2).sum(axis=1) <= 128**2) & (own_lung == LABELS[*pixel])
        assert found[*pixel] == pytest.approx(posteriors[near].mean(), abs=1e-6)
    assert not found[LABELS == 0].any()


def test_each_lung_has_four_equal_regions_round_one_common_centre():
    drawn = chest(spacing=(0.5, 0.8))
    divided = divide_lungs(drawn)
    regions = sitk.GetArrayFromImage(divided)
    distance = np.hypot(0.8 * (Y - Y[LABELS > 0].mean()), 0.5 * (X - X[LABELS > 0].mean()))
    for lung, first in ((RIGHT, 1), (SMALL_LEFT, 5)):
        top, middle, bottom, perihilar = (regions == first + zone for zone in range(4))
        np.testing.assert_allclose(
            [part.sum() for part in (top, middle, bottom, perihilar)], lung.sum() / 4, rtol=0.015
        )
        assert Y[top].max() < Y[middle].min() <= Y[middle].max() < Y[bottom].min()
        assert distance[perihilar].max() <= distance[lung & ~perihilar].min() + 1e-3
    scores = region_scores(drawn.radiograph.like(regions / 10), divided)
    assert [score.score for score in scores] == pytest.approx(np.arange(1, 9) / 10)
    assert (scores[0].name, scores[7].name) == ("right top", "left perihilar")


@pytest.mark.parametrize(
    "mask", [LABELS, (3 - LABELS) % 3, LABELS > 0, 255 * (LABELS > 0), ndimage.gaussian_filter(255.0 * (LABELS > 0), 1)]
)
def test_any_numbering_of_a_lung_mask_gives_the_same_sides(mask):
    assert np.mean(lung_labels(mask.astype(np.uint8)) == LABELS) > 0.999


def test_joined_lungs_are_split_and_a_single_lung_keeps_its_side():
    joined = lung_labels(np.uint8((LABELS > 0) | ((abs(Y - 200) < 3) & (abs(X - 300) < 100))))
    assert (joined[LABELS > 0] == LABELS[LABELS > 0]).all()
    assert np.unique(lung_labels(np.uint8(SMALL_LEFT))).tolist() == [0, 2]
    with pytest.raises(InputError, match="empty"):
        lung_labels(0 * LABELS)


def test_poses_compose_and_undo():
    array, poses = np.arange(6).reshape(2, 3), [Pose(*flags) for flags in product([False, True], repeat=3)]
    for first, second in product(poses, poses):
        posed = second.apply(first.apply(array))
        both = first.then(second)
        assert both.apply(array).tolist() == posed.tolist()
        assert both.undo(posed).tolist() == array.tolist()
        assert array[*both.undo_points(np.array([[0, 1]]), posed.shape)[0]] == posed[0, 1]


def test_a_normal_sample_is_clear_only_if_its_disc_misses_every_outline():
    drawn, points = chest(), np.array([[100.0, 100], [100, 228], [100, 229]])
    reference = drawn.radiograph.like(np.uint8(255) * (X <= 100))
    case = case_samples("p", drawn, Samples(points, points), reference, 128 * 0.143)
    assert (case.grades.tolist(), case.is_clear.tolist()) == ([5, 0, 0], [False, False, True])


def test_the_paper_trains_on_obvious_lesions_and_on_normals_from_both_kinds_of_image():
    kinds = np.repeat(np.arange(7), [500, 40, 40, 40, 40, 20, 500])  # grades 0 to 5, then normal but near an outline
    ill = CaseSamples("ill", kinds[:, None], kinds % 6, kinds == 0, False)
    well = replace(
        ill,
        patient="well",
        features=np.full((900, 1), 9),
        grades=np.zeros(900),
        is_clear=np.ones(900, bool),
        is_normal_image=True,
    )
    features, labels, patients = training_set([ill, well], TrainingSettings("paper"))
    assert dict(zip(*np.unique(features, return_counts=True), strict=True)) == {0: 30, 1: 40, 5: 20, 9: 30}
    assert (labels == np.isin(features[:, 0], (1, 5))).all()
    assert ((patients == "well") == (features[:, 0] == 9)).all()


@pytest.mark.parametrize("shape", [(7, 300), (256, 256), (90, 41)])
def test_resizing_is_pillows(shape):
    pixels = np.random.default_rng(0).random((90, 130), np.float32)
    expected = Image.fromarray(pixels).resize(shape[::-1], Image.Resampling.BILINEAR)
    np.testing.assert_allclose(resized(pixels, shape), expected, atol=1e-4)
