"""Fitting classifiers with scikit-learn, and keeping only their arrays."""

from dataclasses import dataclass

import numpy as np

from ildcad.errors import InputError
from ildcad.learning.classifiers import CLASSIFIERS, Classifier
from ildcad.threads import map_threads

GRID_FOLDS = 5  # 2007, section III.C
PENALTIES = (0.1, 1.0, 10.0, 100.0)
KERNEL_WIDTHS = (0.1, 1.0, 10.0)  # gamma, times the number of features
THREADED_SAMPLES = 500  # a smaller fit is mostly checks in Python, on which threads only hinder each other
QDA_RIDGE = 1e-4  # filters at neighbouring scales are nearly collinear

Fold = tuple[np.ndarray, np.ndarray]
"""The indices of its training and test samples."""


@dataclass(frozen=True)
class ClassifierSettings:
    name: str = "lda"
    neighbours: int = 39  # 2007, section III.C
    pca_variance: float | None = None
    """The share of the variance that PCA keeps, or None for no PCA."""
    svm_samples: int = 3000
    """The SVM learns from a random subsample of this size."""
    seed: int = 0


def fit_classifier(
    features: np.ndarray, labels: np.ndarray, settings: ClassifierSettings, patients: np.ndarray | None = None
) -> Classifier:
    """Normalise samples x features to zero mean and unit variance, and fit them to integer labels.

    ``patients`` names each sample's patient, so that the SVM's grid search never splits one.
    """
    if settings.name not in CLASSIFIERS:
        raise InputError(f"There is no classifier {settings.name!r}. Choose from {', '.join(CLASSIFIERS)}.")
    labels = np.asarray(labels, np.int64)
    classes, counts = np.unique(labels, return_counts=True)
    if len(classes) < 2 or counts.min() < 2:
        raise InputError("Training needs at least two examples of each of two classes. Add cases.")
    mean, deviation = features.mean(axis=0, dtype=float), features.std(axis=0, dtype=float)
    projection = np.diag(1 / np.where(deviation > 0, deviation, 1))
    if settings.pca_variance is not None:
        from sklearn.decomposition import PCA

        pca = PCA(settings.pca_variance, svd_solver="full").fit((features - mean) @ projection)
        projection = projection @ pca.components_.T
    samples = (features - mean) @ projection

    if settings.name == "lda":
        arrays = _lda(samples, labels)
    elif settings.name == "qda":
        arrays = _qda(samples, labels)
    elif settings.name == "knn":
        k = np.array(min(settings.neighbours, len(samples)))
        arrays = {"samples": samples.astype(np.float32), "labels": labels, "k": k}
    else:
        arrays = _svm(samples, labels, settings, patients)
    return Classifier(settings.name, {"classes": classes, "mean": mean, "projection": projection, **arrays})


def _column_per_class(weights: np.ndarray, bias: np.ndarray) -> dict[str, np.ndarray]:
    """scikit-learn keeps one row for two classes: the second's log-odds."""
    if len(bias) == 1:
        weights, bias = np.vstack([0 * weights, weights]), np.array([0, bias[0]])
    return {"weights": weights.T, "bias": bias}


def _lda(samples: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    lda = LinearDiscriminantAnalysis(solver="lsqr").fit(samples, labels)
    return _column_per_class(lda.coef_, lda.intercept_)


def _qda(samples: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
    groups = [samples[labels == label] for label in np.unique(labels)]
    ridge = QDA_RIDGE * np.eye(samples.shape[1])
    variances, axes = np.linalg.eigh([np.cov(group.T) + ridge for group in groups])
    return {
        "centres": np.array([group.mean(axis=0) for group in groups]),
        "whitening": axes / np.sqrt(variances)[:, None],
        "bias": np.log([len(group) for group in groups]) - 0.5 * np.log(variances).sum(axis=1),
    }


def _svm(
    samples: np.ndarray, labels: np.ndarray, settings: ClassifierSettings, patients: np.ndarray | None
) -> dict[str, np.ndarray]:
    """One-against-the-rest SVMs, with Platt's logistic map from held-out margins to probabilities."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics.pairwise import linear_kernel, rbf_kernel
    from sklearn.model_selection import train_test_split

    chosen = np.arange(len(samples))
    if len(chosen) > settings.svm_samples:
        chosen, _ = train_test_split(
            chosen, train_size=settings.svm_samples, stratify=labels, random_state=settings.seed
        )
    samples, labels = samples[chosen], labels[chosen]
    folds = _grid_folds(labels, None if patients is None else patients[chosen], settings.seed)
    is_linear = settings.name == "linear-svm"
    penalties = [penalty / (10 if is_linear else 1) for penalty in PENALTIES]
    gammas = [0.0] if is_linear else [width / samples.shape[1] for width in KERNEL_WIDTHS]

    def gram(gamma: float) -> np.ndarray:
        return linear_kernel(samples) if is_linear else rbf_kernel(samples, gamma=gamma)

    searched = np.array([_held_out_margins(gram(gamma), labels, penalties, folds) for gamma in gammas]).swapaxes(0, 1)
    called = np.unique(labels)[searched.argmax(axis=-1) if searched.shape[-1] > 1 else (searched[..., 0] > 0) * 1]
    accuracy = np.mean([(called == labels)[..., test].mean(axis=-1) for _, test in folds], axis=0)
    best_penalty, best_gamma = np.unravel_index(accuracy.argmax(), accuracy.shape)
    platt = LogisticRegression().fit(searched[best_penalty, best_gamma], labels)
    dual, intercepts = _machines(gram(gammas[best_gamma]), labels, penalties[best_penalty])
    bias = platt.coef_ @ intercepts + platt.intercept_
    if is_linear:
        return _column_per_class(platt.coef_ @ dual @ samples, bias)
    support = dual.any(axis=0)
    kernel = {"samples": samples[support], "gamma": np.array(gammas[best_gamma])}
    return kernel | _column_per_class(platt.coef_ @ dual[:, support], bias)


def _machines(gram: np.ndarray, labels: np.ndarray, penalty: float) -> tuple[np.ndarray, np.ndarray]:
    """The dual coefficients and intercept of each class against the rest, or of the second of two."""
    from sklearn import config_context
    from sklearn.svm import SVC

    classes = np.unique(labels)
    classes = classes[1:] if len(classes) == 2 else classes
    dual, intercepts = np.zeros((len(classes), len(labels))), np.zeros(len(classes))
    with config_context(assume_finite=True, skip_parameter_validation=True):
        for row, label in enumerate(classes):
            machine = SVC(C=penalty, kernel="precomputed").fit(gram, labels == label)
            dual[row, machine.support_], intercepts[row] = machine.dual_coef_[0], machine.intercept_[0]
    return dual, intercepts


def _held_out_margins(gram: np.ndarray, labels: np.ndarray, penalties: list[float], folds: list[Fold]) -> np.ndarray:
    """Penalties x samples x machines. ``GridSearchCV`` would compute the kernel anew for every fit."""

    def margins(fold: Fold) -> np.ndarray:
        train, _ = fold
        within, across = (gram[rows].take(train, axis=1) for rows in fold)
        fits = (_machines(within, labels[train], penalty) for penalty in penalties)
        return np.array([across @ dual.T + intercepts for dual, intercepts in fits])

    order = np.argsort(np.concatenate([test for _, test in folds]))
    by_fold = map_threads(margins, folds) if len(labels) > THREADED_SAMPLES else list(map(margins, folds))
    return np.concatenate(by_fold, axis=1)[:, order]


def _grid_folds(labels: np.ndarray, patients: np.ndarray | None, seed: int) -> list[Fold]:
    """Folds of whole patients, or of samples where too few patients show each class."""
    from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

    classes, counts = np.unique(labels, return_counts=True)
    if patients is not None and all(len(set(patients[labels == label])) >= GRID_FOLDS for label in classes):
        return list(StratifiedGroupKFold(GRID_FOLDS).split(labels, labels, patients))
    return list(StratifiedKFold(min(GRID_FOLDS, counts.min()), shuffle=True, random_state=seed).split(labels, labels))
