"""Accuracy, linearly weighted kappa and contingency matrices (2010, section V)."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from ildcad.evaluation.bootstrap import Statistic, estimate, patient_numbers

MISSING = -1
SIZES = ("stable", "minor", "moderate", "massive")


@dataclass(frozen=True)
class Ratings:
    """Each case's class as an index into the ordered ``classes``, or ``MISSING`` where a rater gave none."""

    classes: tuple[str, ...]
    cases: list[str]
    patients: list[str]
    reference: np.ndarray
    raters: dict[str, np.ndarray]
    sizes: np.ndarray | None = None
    """Each case's index into ``SIZES``, where the reference has seven points."""
    cautions: tuple[str, ...] = ()


def accuracy(matrices: np.ndarray) -> np.ndarray:
    return np.trace(matrices, axis1=-2, axis2=-1) / matrices.sum(axis=(-2, -1))


def kappa(matrices: np.ndarray) -> np.ndarray:
    """Cohen's kappa with linear weights, of contingency matrices on the last two axes."""
    classes = np.arange(matrices.shape[-1])
    distances = np.abs(classes[:, None] - classes)
    chance = matrices.sum(axis=-1, keepdims=True) * matrices.sum(axis=-2, keepdims=True)
    observed, expected = ((distances * counts).sum(axis=(-2, -1)) for counts in (matrices, chance))
    return 1 - observed * matrices.sum(axis=(-2, -1)) / expected


def compare(ratings: Ratings, rows: np.ndarray, columns: np.ndarray, seed: int = 0) -> dict[str, Any]:
    """The agreement of two raters over the cases that both rated."""
    patients, is_rated = patient_numbers(ratings.patients), (rows != MISSING) & (columns != MISSING)
    matrices = np.zeros((patients.max() + 1, len(ratings.classes), len(ratings.classes)))
    np.add.at(matrices, (patients[is_rated], rows[is_rated], columns[is_rated]), 1)

    def pooled(measure: Statistic) -> Statistic:
        return lambda draws: measure(np.tensordot(draws, matrices, 1))

    result: dict[str, Any] = {"cases": int(is_rated.sum())}
    for measure in (accuracy, kappa):
        found = estimate(pooled(measure), len(matrices), seed)
        result |= {measure.__name__: found["value"], f"{measure.__name__}_interval": found["interval"]}
    return result | {"contingency": matrices.sum(axis=0).astype(int).tolist()}


def errors_by_size(ratings: Ratings, answers: np.ndarray) -> dict[str, dict[str, int]]:
    """As in 2010, section VI. An opposite error takes regression for progression, or the reverse."""
    distances = np.abs(answers - ratings.reference)
    chosen = {name: distances[(ratings.sizes == size) & (answers != MISSING)] for size, name in enumerate(SIZES)}
    return {
        name: {"cases": len(among), "errors": int((among > 0).sum()), "opposite": int((among > 1).sum())}
        for name, among in chosen.items()
    }


def agreement(ratings: Ratings, seed: int = 0) -> dict[str, Any]:
    """The content of ``result.json``. The rows of a contingency matrix are the reference."""
    raters = {name: compare(ratings, ratings.reference, answers, seed) for name, answers in ratings.raters.items()}
    cautions = list(ratings.cautions)
    for name, result in raters.items():
        if ratings.sizes is not None:
            result["errors_by_size"] = errors_by_size(ratings, ratings.raters[name])
        if result["cases"] < len(ratings.cases):
            cautions.append(f"{name} rated {result['cases']} of {len(ratings.cases)} cases, and is measured on those.")
    between = [
        {"raters": [first, second]} | compare(ratings, ratings.raters[first], ratings.raters[second], seed)
        for first, second in itertools.combinations(ratings.raters, 2)
    ]
    return {
        "format": 1,
        "classes": list(ratings.classes),
        "cases": len(ratings.cases),
        "patients": len(set(ratings.patients)),
        "raters": raters,
        "between_raters": between,
        "cautions": cautions,
    }
