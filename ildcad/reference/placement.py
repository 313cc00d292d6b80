"""A first guess at where the CT's projection lies on the radiograph."""

from dataclasses import dataclass

import numpy as np

from ildcad.radiograph.chest import Chest
from ildcad.radiograph.framing import Box, resized
from ildcad.reference.layers import Layers, resampling
from ildcad.reference.silhouette import Silhouette
from ildcad.separable import gaussian_weights

SEARCH_MM = 6.0
REACH_MM = 72.0
TYPICAL_MAGNIFICATION = 1.08
STRETCHES = (0.82, 0.88, 0.94, 1.0, 1.06, 1.13, 1.2, 1.28)
"""Lung height on the radiograph over that in the CT, after magnification."""


@dataclass(frozen=True)
class Placement:
    """Radiograph position = ``shift`` + ``scale`` x the projection's (across, down)."""

    scale: np.ndarray
    shift: np.ndarray


@dataclass(frozen=True)
class Film:
    """A radiograph with no more pixels than matching needs."""

    pixels: np.ndarray
    origin: np.ndarray
    spacing: np.ndarray

    @staticmethod
    def of(chest: Chest) -> "Film":
        shape = np.array(chest.labels.shape)
        kept = np.minimum(np.ceil(shape * chest.pixel_mm / _lung_width_mm(chest) * 400).astype(int), shape)
        spacing = (chest.pixel_mm * shape / kept)[::-1]
        return Film(resized(chest.radiograph.pixels, tuple(kept)), (spacing - chest.pixel_mm[::-1]) / 2, spacing)

    def sampled(self, placement: Placement, across: np.ndarray, down: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The grey values at a lattice of the projection's points, and which of those lie on the film."""
        matrices, inside = [], []
        for axis, (points, size) in enumerate(zip((across, down), self.pixels.shape[::-1], strict=True)):
            pixel_mm = (points[1] - points[0]) * placement.scale[axis]
            positions = placement.shift[axis] + placement.scale[axis] * points - self.origin[axis]
            matrices.append(resampling(positions, self.spacing[axis], size, pixel_mm))
            inside.append((positions > pixel_mm) & (positions < self.spacing[axis] * size - pixel_mm))
        return matrices[1] @ self.pixels @ matrices[0].T, np.outer(inside[1], inside[0])


class Blur:
    """A Gaussian over the last two axes of images of one shape."""

    def __init__(self, shape: tuple[int, ...], sigma: float) -> None:
        self._down, self._across = (gaussian_weights(np.arange(n), n, sigma).astype(np.float32) for n in shape)

    def __call__(self, images: np.ndarray) -> np.ndarray:
        return self._down @ images.astype(np.float32, copy=False) @ self._across.T


def first_placement(layers: Layers, silhouette: Silhouette, chest: Chest, film: Film) -> Placement:
    """Match the lungs' outlines roughly, then search scales and shifts round that for the best correlation.

    The search makes up for lung fields that dense disease has cut short.
    """
    coarse = layers.coarsened(SEARCH_MM)
    projection = coarse.values.sum(axis=(0, 1))
    across, down = (coarse.origin[axis] + SEARCH_MM * np.arange(projection.shape[1 - axis]) for axis in (0, 1))
    (left, _, bottom), (right, _, top) = silhouette.box
    near = np.outer((down > -top - 20) & (down < -bottom + 10), (across > left - 15) & (across < right + 15))
    template = _detail(projection) * near

    fields = Box.around(chest.labels)
    middle = np.array([fields.left + fields.right, fields.top + fields.bottom]) / 2 * chest.pixel_mm[::-1]
    ct_middle = np.array([(left + right) / 2, -top + 0.42 * (top - bottom)])
    scales = [_lung_width_mm(chest) / (right - left) * factor for factor in (0.96, 1.02, 1.08)]
    if chest.radiograph.has_spacing and not scales[0] < TYPICAL_MAGNIFICATION < scales[-1]:
        scales.append(TYPICAL_MAGNIFICATION)
    reach = round(REACH_MM / SEARCH_MM)
    wide = [axis[0] + SEARCH_MM * np.arange(-reach, len(axis) + reach) for axis in (across, down)]
    spectrum = np.fft.rfft2(template, (len(wide[1]), len(wide[0]))).conj()

    def best_shift(scale: np.ndarray) -> tuple[float, Placement]:
        guess = Placement(scale, middle - scale * ct_middle)
        pixels, inside = film.sampled(guess, *wide)
        scores = np.fft.irfft2(np.fft.rfft2(_detail(pixels) * inside) * spectrum, pixels.shape)
        scores = scores[: 2 * reach + 1, : 2 * reach + 1]
        steps = np.array(np.unravel_index(scores.argmax(), scores.shape))[::-1] - reach
        return scores.max(), Placement(scale, guess.shift + scale * SEARCH_MM * steps)

    tries = (best_shift(scale * np.array([1, stretch])) for scale in scales for stretch in STRETCHES)
    return max(tries, key=lambda found: found[0])[1]


def _lung_width_mm(chest: Chest) -> float:
    return float(Box.around(chest.labels).shape[1] * chest.pixel_mm[1])


def _detail(image: np.ndarray) -> np.ndarray:
    blur = Blur(image.shape, 4)
    detail = image - blur(image)
    return detail / np.sqrt(blur(detail**2) + 0.2 * np.mean(detail**2) + 1e-20)
