"""Finding the lung fields with the shipped network."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import SimpleITK as sitk

from ildcad.io.models import SHIPPED, read_model
from ildcad.learning.network import Network
from ildcad.radiograph.framing import Box, equalised, resized

RIGHT, LEFT = 1, 2
SIZE = 256
MARGIN = 0.12
MIN_LUNG_SHARE = 0.004  # of the box; a smaller piece is not a lung
MIN_CRISPNESS = 0.7  # the mean probability of what is called lung: about 0.95 in a chest, and 0.4 in a limb
BLANK_LINE_SPREAD = 0.05  # of the most varied line's


@dataclass(frozen=True)
class Look:
    """What the network sees in one box of an image."""

    box: Box
    lungs: np.ndarray
    """Right and left probabilities over the box, at ``SIZE`` squared, with the parts behind the heart."""
    covered: np.ndarray
    """The probability that heart or mediastinum covers the lung there."""
    frontal_chest: float
    """The probability of an upright frontal chest with bright bones."""
    mirrored: float
    ap: float

    def closer(self, shape: tuple[int, ...], margin: float = MARGIN) -> Box:
        """The box that frames the lungs, in an image of ``shape``."""
        found = np.any([one_piece(lung) > 0.5 for lung in self.lungs], axis=0)
        if not found.any():
            return self.box
        inner, (down, across) = Box.around(found), np.divide(self.box.shape, SIZE)
        top, left = self.box.top + int(inner.top * down), self.box.left + int(inner.left * across)
        height, width = int(inner.shape[0] * down) + 1, int(inner.shape[1] * across) + 1
        return Box(top, top + height, left, left + width).grown(margin, shape)

    def labels(self, shape: tuple[int, ...]) -> np.ndarray:
        """The lung fields in an image of ``shape``: 1 right, 2 left."""
        labels = np.zeros(shape, np.uint8)
        for label, lung in zip((RIGHT, LEFT), self.lungs, strict=True):
            np.putmask(
                labels[self.box.slices], resized(one_piece(lung * (1 - self.covered)), self.box.shape) > 0.5, label
            )
        return labels


@cache
def shipped_network() -> Network:
    return Network(read_model(SHIPPED / "lung-fields.npz", "lung-fields").arrays["onnx"])


def look(network: Network, pixels: np.ndarray, box: Box) -> Look:
    maps, view = network(image=equalised(resized(pixels[box.slices], (SIZE, SIZE)))[None])
    maps = np.array([resized(layer, (SIZE, SIZE)) for layer in maps])
    odds = np.exp(maps[:3] - maps[:3].max(axis=0))
    lungs = odds[1:] / odds.sum(axis=0)
    frontal_chest, mirrored, ap = _logistic(view).tolist()
    is_crisp = (lungs**2).sum() > MIN_CRISPNESS * lungs.sum()
    return Look(box, lungs, _logistic(maps[3]), frontal_chest * bool(is_crisp), mirrored, ap)


def look_twice(network: Network, pixels: np.ndarray) -> Look:
    """Find the chest, then look at it alone: so neither its size in the image nor the borders matter."""
    return look(network, pixels, look(network, pixels, exposed_box(pixels)).closer(pixels.shape))


def exposed_box(pixels: np.ndarray) -> Box:
    """The image without its collimated or padded borders."""
    step = max(1, min(pixels.shape) // SIZE)
    small = pixels[::step, ::step]
    rows, columns = (spread >= BLANK_LINE_SPREAD * spread.max() for spread in (small.std(axis=1), small.std(axis=0)))
    box = Box.around(np.outer(rows, columns))
    return Box(box.top * step, box.bottom * step, box.left * step, box.right * step).grown(0, pixels.shape)


def one_piece(probability: np.ndarray) -> np.ndarray:
    """Smoothed, and made to pass one half on a single piece without holes."""
    smooth = sitk.SmoothingRecursiveGaussian(sitk.GetImageFromArray(probability), 1.5)
    pieces = sitk.RelabelComponent(sitk.ConnectedComponent(smooth > 0.5), int(MIN_LUNG_SHARE * probability.size))
    piece = sitk.GetArrayFromImage(sitk.BinaryFillhole(pieces == 1)) > 0
    values = sitk.GetArrayFromImage(smooth)
    return np.where(piece == (values > 0.5), values, piece)


def _logistic(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits / 2)
