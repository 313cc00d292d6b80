"""Training samples for the lung-field network."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ildcad.radiograph.framing import Box, equalised, resized
from ildcad.radiograph.lung_fields import SIZE
from training.radiograph.augment import Random, blurred, processed, smooth_noise, warped, with_clutter
from training.radiograph.catalogue import Entry, grey

STORED = (384, 384)
EXPOSED = np.pad(np.ones((STORED[0] - 4, STORED[1] - 4), np.uint8), 2)


@dataclass(frozen=True)
class Chest:
    """Five layers from 0 to 255: the image, right lung, left lung, covered by the heart, and where that is known."""

    layers: np.ndarray
    view: str

    @staticmethod
    def of(pixels: np.ndarray, view: str, *masks: np.ndarray) -> "Chest":
        image = resized(pixels, STORED)
        image = (image - image.min()) / np.ptp(image)
        layers = np.array([image, *(resized(mask, STORED) for mask in masks)])
        return Chest(np.round(255 * layers).astype(np.uint8), view)


def masked_chest(entry: Entry) -> Chest | None:
    """An image with its public mask, or None if the two lungs are not separate in it."""
    assert entry.lungs_with_heart
    pieces, count = ndimage.label(resized(grey(entry.lungs_with_heart) > 100, STORED) > 0.5)
    largest = np.argsort(np.bincount(pieces.ravel())[1:])[::-1][:2] + 1
    if count < 2 or (pieces == largest[1]).sum() < 0.2 * (pieces == largest[0]).sum():
        return None
    right, left = sorted((pieces == piece for piece in largest), key=lambda lung: np.nonzero(lung)[1].mean())
    if entry.lungs_without_heart:
        uncovered = resized(grey(entry.lungs_without_heart) > 127, STORED) > 0.5
        covered = ndimage.binary_opening((right | left) & ~uncovered, iterations=1)
        return Chest.of(entry.pixels(), entry.view, right, left, covered, right | left)
    # The heart never reaches the outer part of the right lung, nor the outer upper part of the left.
    left_box = Box.around(left)
    outer_right = right & (right.cumsum(axis=1) < 0.5 * right.sum(axis=1, keepdims=True))
    outer_left = left & (left.cumsum(axis=1) > 0.6 * left.sum(axis=1, keepdims=True))
    outer_left[left_box.top + left_box.shape[0] // 2 :] = False
    return Chest.of(entry.pixels(), entry.view, right, left, np.zeros(STORED), outer_right | outer_left)


def _with_dense_disease(random: Random, layers: np.ndarray) -> np.ndarray:
    """Patches of lung brought close to the brightness of the mediastinum, which is what defeats segmentation."""
    image, lungs = layers[0], (layers[1] + layers[2]) / 255
    patches = np.clip(smooth_noise(random, image.shape, random.integers(3, 9)) + random.uniform(-0.5, 0.8), 0, 1)
    grain = 1 + random.uniform(0, 0.5) * smooth_noise(random, image.shape, random.integers(20, 90))
    opacity = np.clip(blurred(lungs, 6) * patches * grain * random.uniform(0.4, 1), 0, 0.9)
    return image + opacity * np.maximum(np.quantile(image[::4, ::4], random.uniform(0.65, 0.9)) - blurred(image, 5), 0)


def _framed(random: Random, chest: Chest) -> np.ndarray:
    """Mostly the close crop of the second pass, sometimes a whole film with wide borders."""
    lungs = Box.around((chest.layers[1] > 127) | (chest.layers[2] > 127))
    is_close = random.random() < 0.65
    margins = random.uniform(-0.03, 0.25, 4) if is_close else random.uniform(0, 0.7, 4)
    top, bottom, left, right = (margins * np.repeat(lungs.shape, 2)).astype(int)
    box = Box(lungs.top - top, lungs.bottom + bottom, lungs.left - left, lungs.right + right)
    if random.random() < 0.8:
        box = box.grown(0, STORED)
    layers = warped(random, np.concatenate([chest.layers, [EXPOSED]]), box, SIZE, 6, 0.018)
    if not is_close:
        layers[0] += (1 - layers[5]) * (random.choice([0, 0, 255, 60]) - layers[0])
    return layers[:5]


def _finished(random: Random, image: np.ndarray) -> np.ndarray:
    if random.random() < 0.3:
        image = with_clutter(random, image)
    rank = (equalised(processed(random, image, 0.4)) + 1) / 2
    return 2 * rank ** float(np.exp(random.normal(0, 0.15))) - 1


def chest_sample(random: Random, chest: Chest) -> tuple[np.ndarray, np.ndarray]:
    """Five layers, with the masks from 0 to 1, and the view's targets, NaN where unknown."""
    layers = _framed(random, chest)
    if random.random() < 0.5:
        layers[0] = _with_dense_disease(random, layers)
    is_mirrored = random.random() < 0.15
    if is_mirrored:
        layers = layers[[0, 2, 1, 3, 4], :, ::-1]
    view = np.array([1, is_mirrored, {"PA": 0, "AP": 1}.get(chest.view, np.nan)], np.float32)
    return np.array([_finished(random, layers[0]), *(layers[1:] / 255)], np.float32), view


def other_sample(random: Random, chest: Chest, others: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Something that is not an upright frontal chest: one turned or inverted, a part without lungs, or ``others``."""
    kind = random.choice(["turned", "part", "other", "noise"], p=[0.35, 0.2, 0.4, 0.05])
    if kind == "other":
        pixels = others[random.integers(len(others))]
        top, bottom, left, right = (random.uniform(-0.1, 0.2, 4) * np.repeat(pixels.shape, 2)).astype(int)
        box = Box(top, pixels.shape[0] - bottom, left, pixels.shape[1] - right)
        image = warped(random, pixels[None], box, SIZE, 6, 0.02)[0][:, :: random.choice([-1, 1])]
    elif kind == "part":
        top, left = random.integers(0, STORED[0] * 3 // 4, 2)
        height, width = random.integers(STORED[0] // 8, STORED[0] // 3, 2)
        image = warped(random, chest.layers[:1], Box(top, top + height, left, left + width), SIZE, 40, 0.02)[0]
    elif kind == "noise":
        image = smooth_noise(random, (SIZE, SIZE), random.integers(2, 100))
    else:
        pose = int(random.integers(1, 8))
        image = np.rot90(_framed(random, chest)[0], pose % 4) * (1 if pose < 4 else -1)
    layers = np.zeros((5, SIZE, SIZE), np.float32)
    layers[0] = _finished(random, np.ascontiguousarray(image, np.float32))
    return layers, np.array([0, np.nan, np.nan], np.float32)
