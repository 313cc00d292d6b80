"""Confidence intervals that resample whole patients, because a patient's pixels, regions and sections are alike."""

from collections.abc import Callable, Sequence
from typing import TypedDict

import numpy as np

RESAMPLES = 2000
BLOCK = 100

Statistic = Callable[[np.ndarray], np.ndarray]
"""From resamples x patients, the times that each patient was drawn, to a value for each resample or NaN."""


class Estimate(TypedDict):
    value: float | None
    interval: list[float] | None
    """The 95% percentile interval."""


def patient_numbers(patients: Sequence[str]) -> np.ndarray:
    return np.unique(patients, return_inverse=True)[1]


def estimate(statistic: Statistic, patients: int, seed: int = 0) -> Estimate:
    """The interval is None where there is one patient, or where most resamples lack a class."""
    random = np.random.default_rng(seed)
    blocks = (random.multinomial(patients, np.full(patients, 1 / patients), BLOCK) for _ in range(RESAMPLES // BLOCK))
    with np.errstate(divide="ignore", invalid="ignore"):
        [value] = statistic(np.ones((1, patients)))
        if not np.isfinite(value):
            return {"value": None, "interval": None}
        values = np.concatenate([statistic(draws.astype(float)) for draws in blocks])
    values = values[np.isfinite(values)]
    has_interval = patients > 1 and len(values) > RESAMPLES / 2
    return {"value": float(value), "interval": np.percentile(values, (2.5, 97.5)).tolist() if has_interval else None}
