"""The classifiers of both papers. Each fitted one is a few arrays, so predicting needs only NumPy."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from ildcad.threads import map_threads, one_blas_thread

CLASSIFIERS = ("lda", "qda", "knn", "linear-svm", "svm")
BLOCK_ROWS = 192
NEIGHBOUR_GROUP = 32


@dataclass(frozen=True)
class Classifier:
    """Normalisation, optional PCA and a decision rule. Make one with ``ildcad.learning.fitting.fit_classifier``."""

    name: str
    arrays: Mapping[str, np.ndarray]

    @property
    def classes(self) -> np.ndarray:
        """The integer labels, in the order of the columns of ``posteriors``."""
        return self.arrays["classes"]

    def posteriors(self, features: np.ndarray) -> np.ndarray:
        """Samples x classes probabilities for samples x features."""
        samples = (features - self.arrays["mean"]) @ self.arrays["projection"]
        rule = {"qda": _quadratic, "knn": _neighbours, "svm": _kernel}.get(self.name, _linear)
        return rule(self.arrays, samples)


def _by_blocks(rule: Callable[[np.ndarray], np.ndarray], samples: np.ndarray) -> np.ndarray:
    """A few rows at a time on each core, so that their distances to all training samples stay in its cache."""
    if len(samples) <= BLOCK_ROWS:
        return rule(samples)
    with one_blas_thread():
        return np.concatenate(map_threads(rule, np.array_split(samples, len(samples) // BLOCK_ROWS + 1)))


def _softmax(scores: np.ndarray) -> np.ndarray:
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def _linear(arrays: Mapping[str, np.ndarray], samples: np.ndarray) -> np.ndarray:
    return _softmax(samples @ arrays["weights"] + arrays["bias"])


def _quadratic(arrays: Mapping[str, np.ndarray], samples: np.ndarray) -> np.ndarray:
    whitened = (samples - arrays["centres"][:, None]) @ arrays["whitening"]
    return _softmax(arrays["bias"] - 0.5 * (whitened**2).sum(axis=2).T)


def _neighbours(arrays: Mapping[str, np.ndarray], samples: np.ndarray) -> np.ndarray:
    """The k nearest lie in the k groups whose nearest members are nearest, so only those groups are searched."""
    k, others = int(arrays["k"]), arrays["samples"]
    groups = max(-(-len(others) // NEIGHBOUR_GROUP), k)
    stored = np.zeros((NEIGHBOUR_GROUP * groups, others.shape[1] + 1), np.float32)
    stored[:, -1] = np.finfo(np.float32).max
    stored[: len(others)] = np.column_stack([others, np.einsum("ij,ij->i", others, others)])

    def shares(block: np.ndarray) -> np.ndarray:
        distances = block @ stored.T
        closest = np.argpartition(distances.reshape(len(block), -1, groups).min(axis=1), k - 1, axis=1)[:, :k]
        members = (closest[:, None] + groups * np.arange(NEIGHBOUR_GROUP)[:, None]).reshape(len(block), -1)
        order = np.argpartition(np.take_along_axis(distances, members, axis=1), k - 1, axis=1)[:, :k]
        return (arrays["labels"][np.take_along_axis(members, order, axis=1)][..., None] == arrays["classes"]).mean(
            axis=1
        )

    return _by_blocks(shares, np.column_stack([-2 * samples, np.ones(len(samples))]).astype(np.float32))


def _kernel(arrays: Mapping[str, np.ndarray], samples: np.ndarray) -> np.ndarray:
    """One product gives each exponent whole: the squared distance to a support vector, times minus gamma."""
    support = arrays["samples"].astype(float)
    stored = -arrays["gamma"] * np.column_stack([-2 * support, np.ones(len(support)), (support**2).sum(axis=1)])
    extended = np.column_stack([samples, (samples**2).sum(axis=1), np.ones(len(samples))])
    return _by_blocks(lambda block: _linear(arrays, np.exp(block @ stored.T)), extended)
