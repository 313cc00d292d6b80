"""Whether probabilities mean what they say."""

from typing import Any

import numpy as np


def calibration_sums(probabilities: np.ndarray, is_true: np.ndarray, bins: int = 10) -> np.ndarray:
    """Count, summed probability, count of true outcomes and summed squared error, by bin. Those of cases add up."""
    index = np.minimum(probabilities * bins, bins - 1).astype(int)
    terms = (None, probabilities, is_true, (probabilities - is_true) ** 2)
    return np.array([np.bincount(index, weights, bins) for weights in terms], float)


def calibration(sums: np.ndarray) -> dict[str, Any]:
    counts, predicted, observed, squared = sums[:, sums[0] > 0]
    return {
        "brier_score": squared.sum() / counts.sum(),
        "expected_error": np.abs(predicted - observed).sum() / counts.sum(),
        "counts": counts.astype(int).tolist(),
        "predicted": (predicted / counts).tolist(),
        "observed": (observed / counts).tolist(),
    }
