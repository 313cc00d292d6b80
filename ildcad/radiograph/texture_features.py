"""The 126 features of the 2007 paper (section II.D.2), and its probability map (section II.F)."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from ildcad.compiled import kernel
from ildcad.errors import InputError
from ildcad.radiograph.chest import SIDES, Chest
from ildcad.radiograph.framing import Box
from ildcad.radiograph.lung_fields import LEFT
from ildcad.radiograph.samples import Samples
from ildcad.texture.filters import FilterBank, derivative_bank
from ildcad.texture.moments import local_moments
from ildcad.threads import map_threads

PAPER_PIXEL_MM = 0.143


@dataclass(frozen=True)
class TextureFeatures:
    """Moments of Gaussian derivatives, and position. The defaults are the paper's, in millimetres."""

    scales_mm: tuple[float, ...] = tuple(sigma * PAPER_PIXEL_MM for sigma in (1, 2, 4, 8, 16))
    radius_mm: float = 128 * PAPER_PIXEL_MM
    grid_mm: float = 10 * PAPER_PIXEL_MM
    pixel_mm: float = PAPER_PIXEL_MM
    """Other pixel sizes are resampled to this one, since a filter narrower than a pixel cannot be sampled."""
    standardise: bool = True
    """Whether grey values are measured in standard deviations from the mean of the chest, instead of as stored.

    The paper had one detector. A model needs this to carry over between bit depths and exposures.
    """

    @property
    def bank(self) -> FilterBank:
        return derivative_bank([round(scale / self.pixel_mm, 6) for scale in self.scales_mm])

    @property
    def names(self) -> list[str]:
        return [*self.bank.feature_names, "x", "y"]

    @property
    def count(self) -> int:
        return len(self.names)

    def samples(self, chest: Chest) -> Samples:
        lungs = [lung for lung in map_threads(lambda label: self._lung(chest, label), SIDES) if lung]
        if not lungs:
            raise InputError("The lung fields are too small to hold a sample. Check the mask and the pixel size.")
        points, texture, positions = (np.concatenate(parts) for parts in zip(*lungs, strict=True))
        if self.standardise:
            grey = chest.radiograph.pixels[Box.around(chest.labels).slices]
            texture[:, 0::4] -= grey.mean() * np.concatenate([scale.gains() for scale in self.bank.scales])
            texture[:, 0::4] /= grey.std() or 1
            texture[:, 1::4] /= grey.std() or 1
        positions /= np.maximum(positions.std(axis=0), 1e-6)
        return Samples(points, np.concatenate([texture, positions], axis=1, dtype=np.float32))

    def _lung(self, chest: Chest, label: int) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
        """The points, texture and (x, y) positions of one lung. The left is flipped to resemble the right."""
        if not (lung := chest.labels == label).any():
            return None
        box, zoom = Box.around(lung), chest.pixel_mm / self.pixel_mm
        pixels, mask = chest.radiograph.pixels[box.slices], lung[box.slices]
        if np.allclose(zoom, 1, atol=1e-3):
            zoom = np.ones(2)
        else:
            size = np.maximum(np.round(box.shape * zoom), 1).astype(int)
            zoom, (height, width) = size / box.shape, size.tolist()
            pixels = np.asarray(Image.fromarray(pixels).resize((width, height), Image.Resampling.BICUBIC))
            mask = np.asarray(Image.fromarray(mask).resize((width, height), Image.Resampling.NEAREST))
        corner = np.array([box.top, box.left])
        top, left = (-np.round(corner * zoom)).astype(int).tolist()  # the grid starts at the image's first pixel
        if label == LEFT:
            pixels, mask, left = pixels[:, ::-1], mask[:, ::-1], mask.shape[1] - 1 - left
        radius, step = round(self.radius_mm / self.pixel_mm, 6), round(self.grid_mm / self.pixel_mm)
        points, texture = local_moments(pixels, mask, self.bank, radius, step, (top, left))
        if not len(points):
            return None
        centre = [np.average(np.arange(len(counts)), weights=counts) for counts in (mask.sum(axis=1), mask.sum(axis=0))]
        positions = (points - centre)[:, ::-1]
        if label == LEFT:
            points[:, 1] = mask.shape[1] - 1 - points[:, 1]
        return (points + 0.5) / zoom - 0.5 + corner, texture, positions

    def probability_map(self, samples: Samples, posteriors: np.ndarray, chest: Chest) -> np.ndarray:
        """Each pixel takes the mean posterior of its own lung's points within the features' radius."""
        probability = np.zeros(chest.labels.shape, np.float32)
        sides = samples.values_in(chest.labels)
        reach_rows, reach_columns = np.round(self.radius_mm / chest.pixel_mm, 6)

        def fill(label: int) -> None:
            chosen = np.flatnonzero(sides == label)
            chosen = chosen[np.argsort(samples.points[chosen, 0], kind="stable")]
            rows, columns = np.ascontiguousarray(samples.points[chosen].T)
            _disc_means(
                rows, columns, posteriors[chosen], reach_rows, reach_columns, chest.labels == label, probability
            )

        map_threads(fill, SIDES)
        return probability


@kernel
def _disc_means(
    rows: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    reach_rows: float,
    reach_columns: float,
    lung: np.ndarray,
    means: np.ndarray,
) -> None:
    """Each point, sorted by row, adds its value where its disc enters a row and takes it off where it leaves."""
    height, width = lung.shape
    steps = np.zeros((2, width + 1))
    first = 0
    for y in range(height):
        while first < len(rows) and rows[first] < y - reach_rows:
            first += 1
        for i in range(first, len(rows)):
            if rows[i] > y + reach_rows:
                break
            half = reach_columns * np.sqrt(max(1 - ((rows[i] - y) / reach_rows) ** 2, 0.0)) + 1e-6
            start, stop = max(int(np.ceil(columns[i] - half)), 0), min(int(columns[i] + half) + 1, width)
            steps[0, start] += values[i]
            steps[0, stop] -= values[i]
            steps[1, start] += 1
            steps[1, stop] -= 1
        total = count = 0.0
        for x in range(width):
            total += steps[0, x]
            count += steps[1, x]
            steps[0, x] = steps[1, x] = 0
            if lung[y, x] and count > 0:
                means[y, x] = min(max(total / count, 0.0), 1.0)
