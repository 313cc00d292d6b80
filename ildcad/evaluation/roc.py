"""ROC curves and their areas, from counts that are kept apart by patient."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ildcad.evaluation.bootstrap import Estimate, estimate

LEVELS = 512
LOGIT_RANGE = 40  # float64 tells no probabilities apart beyond it


def probability_levels(probabilities: np.ndarray) -> np.ndarray:
    """Ranks from 0 to ``LEVELS - 1``, so that millions of pixels pool in flat memory.

    The steps are even in the inverse hyperbolic sine of the log-odds, since QDA crowds its output against 0 and 1.
    """
    edges = np.sinh(np.linspace(-1, 1, LEVELS - 1) * np.arcsinh(LOGIT_RANGE))
    return np.searchsorted(1 / (1 + np.exp(-edges)), probabilities)


@dataclass(frozen=True)
class Roc:
    """Patients x levels of the score, from the least suspicious."""

    positives: sparse.csr_array
    negatives: sparse.csr_array

    @staticmethod
    def of(scores: np.ndarray, is_positive: np.ndarray, patients: np.ndarray, patient_count: int) -> "Roc":
        values, levels = np.unique(scores, return_inverse=True)
        shape = (patient_count, max(len(values), 1))
        positives, negatives = (
            sparse.csr_array((chosen.astype(float), (patients, levels)), shape)
            for chosen in (is_positive, ~is_positive)
        )
        return Roc(positives, negatives)

    def areas(self, draws: np.ndarray) -> np.ndarray:
        """The Mann-Whitney statistic, in which ties count half. It is a ``bootstrap.Statistic``."""
        positives, negatives = draws @ self.positives, draws @ self.negatives
        below = negatives.cumsum(axis=1) - negatives / 2
        return (positives * below).sum(axis=1) / (positives.sum(axis=1) * negatives.sum(axis=1))

    def area(self, seed: int = 0) -> Estimate:
        return estimate(self.areas, self.positives.shape[0], seed)

    def lead_over(self, other: "Roc", seed: int = 0) -> Estimate:
        """The difference in area from another rater's curve on the same patients."""
        return estimate(lambda draws: self.areas(draws) - other.areas(draws), self.positives.shape[0], seed)

    @property
    def has_both_classes(self) -> bool:
        return bool(self.positives.sum() and self.negatives.sum())

    def curve(self) -> tuple[np.ndarray, np.ndarray]:
        """1 - specificity and sensitivity, from (0, 0) to (1, 1)."""
        counts = np.array([self.negatives.sum(axis=0), self.positives.sum(axis=0)])[:, ::-1]
        counts = np.pad(counts[:, counts.any(axis=0)], ((0, 0), (1, 0))).cumsum(axis=1)
        return counts[0] / counts[0, -1], counts[1] / counts[1, -1]
