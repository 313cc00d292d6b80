"""ROC areas, their tests and intervals, folds and region labels, against formulas, other libraries and the papers."""

import numpy as np
import pytest
from scipy import special
from sklearn.metrics import brier_score_loss, cohen_kappa_score, confusion_matrix, roc_auc_score

from ildcad.errors import InputError
from ildcad.evaluation.agreement import kappa
from ildcad.evaluation.calibration import calibration, calibration_sums
from ildcad.evaluation.folds import stratified_folds
from ildcad.evaluation.region_reference import ABSENT, region_grades
from ildcad.evaluation.roc import Roc, probability_levels
from ildcad.evaluation.roc_tests import area_correlation, delong, hanley_mcneil, standard_error


def paired_scores(random, count, shifts=(1.0, 1.0)):
    """Two raters x items, for the positives and the negatives, with a correlation of a half."""
    noise = (random.normal(size=(2, 2, count)) + random.normal(size=(2, 1, count))) / np.sqrt(2)
    return noise[0] + np.array(shifts)[:, None], noise[1]


def test_areas_agree_with_scikit_learn_under_ties_and_resampling():
    random = np.random.default_rng(0)
    is_positive, patients = random.random(300) < 0.4, random.integers(20, size=300)
    scores, draws = np.round(random.normal(is_positive)), random.integers(4, size=(3, 20))
    roc = Roc.of(scores, is_positive, patients, 20)
    expected = [roc_auc_score(is_positive, scores, sample_weight=own[patients]) for own in draws]
    np.testing.assert_allclose(roc.areas(draws), expected)
    assert np.trapezoid(*roc.curve()[::-1]) == pytest.approx(roc_auc_score(is_positive, scores))


@pytest.mark.parametrize("spread", [0.2, 2, 12])
def test_pooling_pixels_in_levels_keeps_the_area_of_timid_and_of_saturated_classifiers(spread):
    is_positive = np.arange(20_000) % 2 == 0
    posteriors = special.expit(spread * np.random.default_rng(0).normal(is_positive - 0.5))
    exact = roc_auc_score(is_positive, posteriors)
    assert roc_auc_score(is_positive, probability_levels(posteriors)) == pytest.approx(exact, abs=5e-4)


def test_intervals_resample_patients_and_not_their_pixels():
    random = np.random.default_rng(0)
    is_positive = np.arange(60) % 2 == 0
    scores, patients = random.normal(is_positive), np.arange(60)
    once = Roc.of(scores, is_positive, patients, 60).area()
    copied = Roc.of(*(np.repeat(each, 50) for each in (scores, is_positive, patients)), 60).area()
    assert copied["interval"] == pytest.approx(once["interval"])
    assert np.ptp(once["interval"]) == pytest.approx(2 * 1.96 * standard_error(once["value"], 30, 30), rel=0.15)
    assert Roc.of(scores, np.ones(60, bool), patients, 60).area() == {"value": None, "interval": None}


def test_the_standard_error_is_that_of_hanley_and_mcneils_example():
    assert standard_error(0.893, 51, 58) == pytest.approx(0.032, abs=0.001)


def test_the_correlation_of_areas_is_what_simulation_gives():
    positives, negatives = (
        each.reshape(2, 4000, 30) for each in paired_scores(np.random.default_rng(0), 4000 * 30, (1.8, 1.8))
    )
    areas = (positives[..., None] > negatives[..., None, :]).mean(axis=(2, 3))
    assert area_correlation(0.5, areas.mean()) == pytest.approx(np.corrcoef(areas)[0, 1], abs=0.03)


def test_delongs_test_agrees_with_its_definition():
    positives, negatives = np.round(paired_scores(np.random.default_rng(1), 25, (1.5, 0.7)))
    wins = (positives[..., None] > negatives[:, None]) + 0.5 * (positives[..., None] == negatives[:, None])
    covariance = np.cov(wins.mean(axis=2)) / 25 + np.cov(wins.mean(axis=1)) / 25
    z = (wins[0] - wins[1]).mean() / np.sqrt([1, -1] @ covariance @ [1, -1])
    assert delong(positives, negatives) == pytest.approx(special.erfc(abs(z) / np.sqrt(2)))


@pytest.mark.parametrize("test", [delong, hanley_mcneil])
def test_equal_raters_seldom_differ_and_unequal_ones_do(test):
    random = np.random.default_rng(0)
    assert 0.01 <= np.mean([test(*paired_scores(random, 60)) < 0.05 for _ in range(300)]) <= 0.08
    assert test(*paired_scores(random, 100, (1.8, 0.8))) < 0.001
    assert test(np.ones((2, 5)), np.zeros((2, 5))) == 1 and test(np.ones((2, 1)), np.zeros((2, 5))) is None


def test_kappa_agrees_with_scikit_learn():
    first, noise = np.random.default_rng(0).integers(5, size=(2, 200))
    second = np.where(noise < 2, noise, first)
    assert kappa(confusion_matrix(first, second)) == pytest.approx(cohen_kappa_score(first, second, weights="linear"))


def test_true_probabilities_are_calibrated():
    probabilities, chance = np.random.default_rng(0).random((2, 20_000))
    found = calibration(calibration_sums(probabilities, chance < probabilities))
    assert found["observed"] == pytest.approx(found["predicted"], abs=0.03)
    assert found["brier_score"] == pytest.approx(brier_score_loss(chance < probabilities, probabilities))


def test_the_papers_cohort_falls_into_its_folds_of_eleven_and_two():
    folds = np.array(stratified_folds([f"p{n}" for n in range(52)], [0] * 30 + [1] * 14 + [2] * 8, 4))
    assert np.bincount(folds[:44]).tolist() == [11] * 4 and np.bincount(folds[44:]).tolist() == [2] * 4


@pytest.mark.parametrize("seed", range(5))
def test_no_patient_is_split_whatever_the_order_of_the_rows(seed):
    random = np.random.default_rng(seed)
    patients, strata = random.integers(15, size=50).astype(str).tolist(), random.integers(3, size=50).tolist()
    folds = stratified_folds(patients, strata, 4, seed)
    assert len(set(zip(patients, folds, strict=True))) == len(set(patients)) and set(folds) == {0, 1, 2, 3}
    assert stratified_folds(patients[::-1], strata[::-1], 4, seed) == folds[::-1]
    with pytest.raises(InputError, match="4 folds need 4 patients"):
        stratified_folds(["a", "b", "c", "c"], [0] * 4, 4)


def test_a_region_is_abnormal_from_a_tenth_and_takes_its_commonest_subtlety():
    regions, grades = np.repeat(np.arange(5), 100).reshape(5, 100), np.zeros((5, 100), np.uint8)
    grades[0], grades[1, :9], grades[2, :10], grades[3, :6], grades[3, 6:13] = 1, 1, 2, 1, 4
    assert region_grades(regions, grades).tolist() == [0, 2, 4, 0, *[ABSENT] * 4]
