from collections import Counter

import numpy as np
import pytest
from scipy import ndimage, stats
from scipy.spatial import distance

from ildcad.errors import InputError
from ildcad.progression.cell_sums import CONTRAST_FLOOR, DENSITY_FLOOR, RIM_WEIGHT, cell_sums
from ildcad.progression.fusion import Tally, fuse
from ildcad.progression.inspiration import correct_density, estimate_inspiration
from ildcad.progression.matching import match_noise, match_sharpness
from ildcad.progression.model import load_model, save_model
from ildcad.progression.section_features import (
    SectionFeatures,
    SectionPair,
    dissimilarities,
    histograms,
    section_features,
)
from ildcad.progression.settings import DISSIMILARITIES, SECTION_CLASSIFIERS, STRATEGIES, TrainingSettings
from ildcad.progression.training import RatedSection, balanced, fit_model
from ildcad.progression.verdicts import Call, PointsRule, grade_of


def test_grades_follow_the_papers_scale():
    assert [grade_of(points) for points in (-60, -50, -10.1, -2.1, -2, 0, 2, 10, 11, 51)] == [
        *(-3, -2, -2, -1),
        *(0, 0, 0, 1, 2, 3),
    ]


def test_the_rule_is_stable_within_two_points_and_mirrors():
    rule = PointsRule()
    assert [rule.call(points).verdict for points in (-2.1, 2, 2.1)] == ["regression", "stable", "progression"]
    probabilities = rule.probabilities(np.linspace(-30, 30, 61))
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert probabilities == pytest.approx(probabilities[::-1, ::-1])


@pytest.mark.parametrize(
    ("points", "verdict", "is_mixed"),
    [
        ((0, 0, 0, 0, 0, 3), "progression", False),
        ((1.5, 1.5, 1.5, 1.5, 1.5, -3), "regression", False),
        ((1, -1, 0, 2, 0, None), "stable", False),
        ((-4, -4, -4, 0, 0, 40), "progression", True),
        ((-10, 0, 0, 0, 0, 10), "stable", True),
        ((None, None), "not assessable", False),
    ],
)
def test_one_changed_zone_decides_and_disagreement_is_mixed(points, verdict, is_mixed):
    rule = PointsRule()
    zones = [(Call(), Tally()) if p is None else (rule.call(p), Tally(100, max(p, 0), max(-p, 0))) for p in points]
    fused = fuse(zones, rule)
    assert (fused.call.verdict, fused.is_mixed) == (verdict, is_mixed)


def test_histograms_and_dissimilarities_agree_with_numpy_and_scipy():
    values = np.random.default_rng(0).beta((2, 3), (3, 2), (800, 2))
    first, second = histograms(values, np.array([[0, 0], [1, 1]]))
    assert first == pytest.approx(np.histogram(values[:, 0], 64, (0, 1))[0] / 800)
    mean, used = (first + second) / 2, first + second > 0
    expected = {
        "l1": distance.cityblock(first, second),
        "l2": distance.euclidean(first, second),
        "chi-square": stats.chisquare(first[used], mean[used]).statistic,
        "jeffrey": 2 * distance.jensenshannon(first, second) ** 2,
    }
    assert {measure: dissimilarities(first, second, measure) for measure in DISSIMILARITIES} == pytest.approx(expected)


def test_a_sections_features_are_the_papers_and_swap_exactly():
    rng = np.random.default_rng(0)
    first, second = rng.normal(-800, 60, (2, 96, 96)) + np.array([0, 40])[:, None, None]
    lungs = np.pad(np.ones((64, 64), np.uint8), 16)
    features = section_features(SectionPair(first, second, lungs, (0.7, 0.7)), 3)
    smooth = ndimage.gaussian_filter(second - first, 2)[lungs > 0]
    assert features.difference == pytest.approx([*np.percentile(smooth, (25, 50, 75)), smooth.mean()], abs=0.05)
    assert features.textures[0].shape == (64, 96)
    backwards = section_features(SectionPair(second, first, lungs, (0.7, 0.7)), -3)
    assert features.swapped().difference == pytest.approx(backwards.difference, abs=1e-3)
    assert np.array_equal(features.swapped().textures, backwards.textures)


def test_cell_sums_agree_with_scipy_filters():
    rng = np.random.default_rng(0)
    pair = rng.random((2, 24, 24), np.float32)
    is_lung = np.pad(rng.random((20, 20)) < 0.9, 2)
    weight = np.where(ndimage.binary_erosion(is_lung), 1, RIM_WEIGHT) * is_lung
    own, other = pair
    nearby = ndimage.uniform_filter(own * weight, 5) / ndimage.uniform_filter(weight, 5).clip(1e-9)
    expected = weight * np.array(
        [
            own,
            np.log(own + DENSITY_FLOOR),
            np.log(ndimage.minimum_filter(own, 3) + DENSITY_FLOOR),
            np.log(np.abs(own - nearby) + CONTRAST_FLOOR),
            np.log(np.abs(ndimage.laplace(own) / 4) + CONTRAST_FLOOR / 2),
            (own - nearby) ** 2,
            (own - ndimage.maximum_filter(other, 3)).clip(0),
            (ndimage.minimum_filter(other, 3) - own).clip(0),
        ]
    )
    assert cell_sums(pair, is_lung)[0][0] == pytest.approx(expected.reshape(8, 12, 2, 12, 2).sum(axis=(2, 4)), abs=1e-3)


@pytest.fixture
def ball():
    """Tissue fractions of a round lung in soft tissue, and its mask."""
    is_lung = np.linalg.norm(np.indices((48, 96, 96)).T - (23.3, 47.6, 47.1), axis=-1).T < 30
    return ndimage.gaussian_filter(np.where(is_lung, 0.12, 1.0), 0.7).astype(np.float32), is_lung


@pytest.mark.parametrize("sigmas", [(0, 0.9, 0.9), (1.0, 0, 0)])
def test_the_sharper_scan_is_blurred_to_the_other(ball, sigmas):
    sharp, is_lung = ball
    soft = ndimage.gaussian_filter(sharp, sigmas)
    pair = np.stack([soft, sharp])
    match_sharpness(pair, is_lung)
    assert np.abs(pair[1] - pair[0]).max() < 0.3 * np.abs(sharp - soft).max()


def test_the_quieter_scan_gets_the_others_noise(ball):
    clean, _ = ball
    noise = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=(2, *clean.shape)), (0, 0, 0.7, 0.7))
    pair = (clean + noise / noise.std() * np.array([0.005, 0.03])[:, None, None, None]).astype(np.float32)
    assert match_noise(pair) == pytest.approx(0.03, rel=0.15)
    assert (pair[0] - clean).std() == pytest.approx(0.8 * 0.03, rel=0.15)


@pytest.mark.parametrize("diseased_share", [0, 0.7, 1])
def test_a_breath_is_corrected_and_ground_glass_is_not(ball, diseased_share):
    _, is_lung = ball
    pair = np.stack([np.where(is_lung, tissue, 1) for tissue in (0.12, 0.12 / 0.8)]).astype(np.float32)
    is_diseased = is_lung & (np.arange(96) < 17 + 61 * diseased_share)
    pair[1, is_diseased] += 0.12
    correct_density(pair, estimate_inspiration(pair, is_lung, np.full(is_lung.shape, np.log(0.8)), np.full(3, 2.0)))
    difference = pair[1] - pair[0]
    assert np.all(np.abs(difference[is_lung & ~is_diseased]) < 0.01)
    assert np.all(difference[is_diseased] > 0.07)


def rated_sections(grades, seed=0):
    """Sections whose density and texture differ in step with the grade."""
    rng = np.random.default_rng(seed)
    return [
        RatedSection(
            f"patient {number // 3}",
            "middle",
            grade,
            SectionFeatures(
                60 * grade + rng.normal(0, 8, 4) + np.array([-20, 0, 20, 0]),
                (rng.normal(0, 1, (200, 6)), rng.normal(grade, 1, (200, 6))),
                change_points=12.0 * grade + rng.uniform(-5, 5),
            ),
        )
        for number, grade in enumerate(grades)
    ]


def test_balancing_reproduces_the_papers_counts():
    grades = np.repeat(range(-3, 4), (27, 17, 11, 105, 24, 20, 1)).tolist()
    result = balanced(rated_sections(grades))
    counts = Counter(section.grade for section in result)
    assert [sorted((counts[-size], counts[size])) for size in (3, 2, 1)] == [[14, 14], [18, 19], [17, 18]]
    assert all(np.sign(section.features.change_points) == section.label for section in result if section.grade)


@pytest.mark.parametrize(("classifier", "measure"), list(zip(SECTION_CLASSIFIERS, DISSIMILARITIES, strict=True)))
def test_every_classifier_learns_and_survives_a_file(classifier, measure, tmp_path):
    grades = [0, 0, 2, 0, -2, 2] * 12
    settings = TrainingSettings(classifier, classifier, measure)
    save_model(fit_model(rated_sections(grades), settings), tmp_path / "model.npz")
    model = load_model(tmp_path / "model.npz")
    assert model.settings == settings
    assert 4 < model.rule.threshold_points < 19
    for strategy in STRATEGIES:
        calls = [model.call(section.features, strategy) for section in rated_sections([-2, 0, 2], seed=1)]
        assert [call.verdict for call in calls] == ["regression", "stable", "progression"]
        assert [sum(call.probabilities) for call in calls] == pytest.approx([1, 1, 1])


def test_training_names_the_class_that_is_missing():
    with pytest.raises(InputError, match="0 stable"):
        fit_model(rated_sections([1, 2, -1, -2, 3]))
