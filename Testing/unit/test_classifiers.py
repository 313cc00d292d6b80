"""The array-only classifiers against scikit-learn's own predictions."""

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ildcad.errors import InputError
from ildcad.learning.fitting import ClassifierSettings, fit_classifier


def blobs(classes, seed, count=300):
    random = np.random.default_rng(seed)
    labels = random.integers(classes, size=count)
    features = random.normal(size=(count, 4)) * (1 + 0.3 * labels[:, None]) + 3 * np.eye(4)[labels]
    return features * [1, 50, 0.01, 7] + 100, labels - 1


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    ("settings", "steps"),
    [
        (ClassifierSettings("lda"), [LinearDiscriminantAnalysis()]),
        (ClassifierSettings("qda"), [QuadraticDiscriminantAnalysis()]),
        (ClassifierSettings("knn"), [KNeighborsClassifier(39)]),
        (ClassifierSettings("knn", 15, pca_variance=0.7), [PCA(0.7), KNeighborsClassifier(15)]),
    ],
)
def test_posteriors_match_scikit_learn(settings, steps, classes):
    (features, labels), (unseen, _) = blobs(classes, 0), blobs(classes, 1, 1200)
    expected = make_pipeline(StandardScaler(), *steps).fit(features, labels).predict_proba(unseen)
    np.testing.assert_allclose(fit_classifier(features, labels, settings).posteriors(unseen), expected, atol=0.01)


@pytest.mark.parametrize("name", ["linear-svm", "svm"])
def test_svms_separate_three_classes(name):
    (features, labels), (unseen, truth) = blobs(3, 0, 150), blobs(3, 1)
    classifier = fit_classifier(features, labels, ClassifierSettings(name), patients=np.arange(150) // 5)
    assert np.mean(classifier.classes[classifier.posteriors(unseen).argmax(axis=1)] == truth) > 0.85


def test_the_subsampled_rbf_svm_learns_a_ring_that_no_line_can():
    points = np.random.default_rng(0).normal(size=(2000, 2))
    inside = np.hypot(*points.T) < 1.2
    classifier = fit_classifier(points[:1500], inside[:1500], ClassifierSettings("svm", svm_samples=300))
    assert len(classifier.arrays["samples"]) <= 300
    assert np.mean((classifier.posteriors(points[1500:])[:, 1] > 0.5) == inside[1500:]) > 0.95


def test_one_class_is_refused():
    with pytest.raises(InputError, match="two classes"):
        fit_classifier(np.eye(4), np.zeros(4), ClassifierSettings())
