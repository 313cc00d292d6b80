"""The map from CT points to the radiograph that a set of landmarks gives (2007 paper, section II.C)."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from ildcad.reference.alignment import Alignment, flat
from ildcad.reference.landmarks import Landmark

CLICK_ERROR_MM = 2.5
REACH_MM = 70.0
CHEST_MM = 120.0
LEAST_CORRECTION_MM = {True: 0.7, False: 8.0}
"""How wrong an alignment is taken to be, by whether it is trusted, until the reader's landmarks show more."""


class Warp(Protocol):
    def __call__(self, points: np.ndarray) -> np.ndarray:
        """N x 3 LPS points as N x 2 radiograph positions."""


class FlatWarp:
    """The paper's way: radial basis functions through the landmarks, from the flat projection to the radiograph."""

    def __init__(self, landmarks: Sequence[Landmark]) -> None:
        points, count = flat(np.array([landmark.ct for landmark in landmarks])), len(landmarks)
        self._middle = points.mean(axis=0)
        self._centres = (points - self._middle) / CHEST_MM
        terms = self._terms(self._centres)
        system = np.vstack([terms, np.hstack([terms[:, count:].T, np.zeros((3, 3))])])
        targets = np.vstack([[landmark.radiograph for landmark in landmarks], np.zeros((3, 2))])
        self._weights = np.linalg.lstsq(system, targets)[0]

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return self._terms((flat(points) - self._middle) / CHEST_MM) @ self._weights

    def _terms(self, points: np.ndarray) -> np.ndarray:
        """A thin-plate spline's, and the affine ones."""
        squares = _squared_distances(points, self._centres)
        return np.column_stack([squares * np.log(squares + 1e-300), np.ones(len(points)), points])


class ConeBeamWarp:
    """The alignment, corrected by radial basis functions as far as the landmarks differ from it by more than clicks do.

    The correction is a Gaussian process. A landmark of uncertain depth is loose in the direction that depth moves it.
    """

    def __init__(self, landmarks: Sequence[Landmark], alignment: Alignment) -> None:
        self._alignment, count = alignment, len(landmarks)
        points = np.array([landmark.ct for landmark in landmarks])
        deeper = points + np.outer([landmark.depth_spread_mm for landmark in landmarks], (0, 1, 0))
        self._centres, drift = alignment(np.vstack([points, deeper])).reshape(2, count, 2)
        drift = drift - self._centres
        misses = np.array([landmark.radiograph for landmark in landmarks]) - self._centres
        noise = CLICK_ERROR_MM**2 * np.eye(2) + drift[:, :, None] * drift[:, None]

        placed = [not landmark.is_proposed for landmark in landmarks]
        excess = ((misses**2).sum(axis=1) - noise.trace(axis1=1, axis2=2))[placed] / 2
        variance = max(LEAST_CORRECTION_MM[alignment.is_trusted] ** 2, excess.mean() if excess.size else 0)
        covariance = np.kron(variance * self._kernel(self._centres), np.eye(2)).reshape(count, 2, count, 2)
        covariance[np.arange(count), :, np.arange(count)] += noise
        self._weights = variance * np.linalg.solve(covariance.reshape(2 * count, -1), misses.ravel()).reshape(-1, 2)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        seen = self._alignment(points)
        return seen + self._kernel(seen) @ self._weights

    def _kernel(self, points: np.ndarray) -> np.ndarray:
        middle = self._centres.mean(axis=0)
        points, centres = points - middle, self._centres - middle
        local = np.exp(_squared_distances(points, centres) / (-2 * REACH_MM**2))
        return 0.6 * local + 0.2 + points @ (centres.T * (0.2 / CHEST_MM**2))


def _squared_distances(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return (points[:, :1] - centres[:, 0]) ** 2 + (points[:, 1:] - centres[:, 1]) ** 2
