"""Features learnt by a network, from the image and from each point's place in the lung."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from ildcad.errors import InputError
from ildcad.learning.network import Network
from ildcad.radiograph.chest import SIDES, Chest
from ildcad.radiograph.framing import Box, equalised, resized
from ildcad.radiograph.samples import Samples

SIZE = 448
GRID = 56
MARGIN = 0.05
SMOOTHING_CELLS = 1.0


@dataclass(frozen=True)
class NetworkFeatures:
    """The network sees the chest at one size whatever the detector, with the tone curve taken out."""

    network: Network
    radius_mm: float = 10.0

    @property
    def count(self) -> int:
        return self.network.output_channels

    def samples(self, chest: Chest) -> Samples:
        box = chest_box(chest.labels)
        image = lung_window(resized(chest.radiograph.pixels[box.slices], (SIZE, SIZE)))
        lungs = np.array([resized(chest.labels[box.slices] == label, (GRID, GRID)) for label in SIDES])
        [features] = self.network(image=image[None], anatomy=anatomy(lungs))
        centres = (np.indices((GRID, GRID)).reshape(2, -1).T + 0.5) * box.shape / GRID - 0.5 + (box.top, box.left)
        everywhere = Samples(centres, features.reshape(len(features), -1).T)
        if not (inside := everywhere.values_in(chest.labels) > 0).any():
            raise InputError("The lung fields are too thin to hold a sample. Give a filled mask, not its outline.")
        return Samples(centres[inside], everywhere.features[inside])

    def probability_map(self, samples: Samples, posteriors: np.ndarray, chest: Chest) -> np.ndarray:
        """Gaussian-weighted means of the posteriors, which carry on to the lung's edge."""
        box = chest_box(chest.labels)
        cells = ((samples.points - (box.top, box.left) + 0.5) * GRID / box.shape).astype(int)
        sums, counts = np.zeros((2, GRID, GRID))
        sums[*cells.T], counts[*cells.T] = posteriors, 1
        offsets = np.linspace(-0.375, GRID - 0.625, 4 * GRID)[:, None] - np.arange(GRID)
        bell = np.exp(-0.5 * (offsets / SMOOTHING_CELLS) ** 2)
        smooth = bell @ sums @ bell.T / np.maximum(bell @ counts @ bell.T, 1e-30)
        probability = np.zeros(chest.labels.shape, np.float32)
        np.multiply(resized(smooth, box.shape), chest.labels[box.slices] > 0, out=probability[box.slices])
        return np.minimum(probability, 1, out=probability)  # rounding can pass it


def chest_box(labels: np.ndarray) -> Box:
    return Box.around(labels).grown(MARGIN, labels.shape)


def lung_window(pixels: np.ndarray) -> np.ndarray:
    """Ranks from -1 to 1, with more of that range given to the dark half, where the lungs are."""
    return 1 - 2 * ((1 - equalised(pixels)) / 2) ** 1.8


def anatomy(lungs: np.ndarray) -> np.ndarray:
    """From the right and left lung's share of each cell: lung, depth below the pleura, distance from the hilum,
    height, and distance from the midline. Each is alike for the two sides."""
    inside = lungs.sum(axis=0)
    edge = sitk.SignedMaurerDistanceMap(sitk.GetImageFromArray(np.uint8(inside > 0.5)), True, False)
    places = np.indices(inside.shape) / GRID
    centre = (places * inside).sum(axis=(1, 2)) / max(inside.sum(), 1)
    height, outwards = places[0] - centre[0], np.abs(places[1] - centre[1])
    from_hilum = np.hypot(height + 0.03, outwards - 0.14)  # where the hila lie in a chest that fills the box
    depth = np.clip(sitk.GetArrayFromImage(edge), -4, 12) / 6
    return np.array([inside, depth, 4 * from_hilum - 1, 3 * height, 4 * outwards - 1], np.float32)
