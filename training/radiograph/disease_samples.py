"""Training samples for the disease network."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ildcad.errors import InputError
from ildcad.io.radiographs import read_radiograph
from ildcad.radiograph.chest import find_chest
from ildcad.radiograph.framing import Box, resized
from ildcad.radiograph.network_features import GRID, MARGIN, SIZE, anatomy, lung_window
from training.radiograph.augment import Random, processed, softened, warped, with_clutter
from training.radiograph.catalogue import Entry
from training.radiograph.shadows import with_shadows

STORED = (512, 512)
FINDINGS = (
    "Fibrosis",
    "Consolidation",
    "Infiltration",
    "Edema",
    "Effusion",
    "Atelectasis",
    "Mass",
    "Nodule",
    "Pleural_Thickening",
    "Emphysema",
    "Pneumothorax",
)
OPACITY = {"Fibrosis": 0.95, "Consolidation": 0.95, "Edema": 0.95, "Pneumonia": 0.9, "Infiltration": 0.7}
"""How sure a report's finding makes it that the lungs are abnormal somewhere."""
CLEAR = {"No Finding", "normal", "Cardiomegaly", "Hernia"}


@dataclass(frozen=True)
class Crop:
    entry: Entry
    layers: np.ndarray
    """From 0 to 255: the chest, right lung, left lung, and radiologists' outlines."""

    @property
    def is_clear(self) -> bool:
        return self.entry.findings <= CLEAR and not self.layers[3].any()

    @property
    def opacity(self) -> float:
        """The image's label from 0 to 1, or NaN where the report does not settle it."""
        if self.layers[3].any():
            return 1.0
        if self.entry.findings == {"COVID-19"}:  # those well enough to stand often have clear lungs
            return 0.9 if self.entry.view == "AP" else np.nan
        if self.is_clear or self.entry.is_outlined:
            return 0.0
        return max((OPACITY[finding] for finding in self.entry.findings & OPACITY.keys()), default=np.nan)


def crop(entry: Entry, cache: Path) -> Crop | None:
    """The chest with its automatic lung fields, or None if the image is refused or does not lie upright."""
    file = cache / f"{entry.name}.npy"
    if not file.exists():
        radiograph = read_radiograph(entry.path)
        try:
            chest = find_chest(radiograph)
        except InputError:
            return None
        if chest.radiograph.pose != radiograph.pose:
            return None
        box, pixels = Box.around(chest.labels).grown(0.1, chest.labels.shape), chest.radiograph.pixels
        image = (pixels - pixels[box.slices].min()) / np.ptp(pixels[box.slices])
        layers = (image, chest.labels == 1, chest.labels == 2, entry.outlines(pixels.shape))
        cache.mkdir(exist_ok=True)
        np.save(file, np.round([255 * resized(layer[box.slices], STORED) for layer in layers]).astype(np.uint8))
    return Crop(entry, np.load(file, mmap_mode="r"))


def sample(random: Random, source: Crop, library: np.ndarray | None, is_varied: bool) -> tuple[np.ndarray, ...]:
    """The image, its anatomy, the target and weight of each cell, and the image's labels (NaN where unknown).

    With a ``library`` of shadows, simulated disease is added. ``is_varied`` also varies the sharpness.
    """
    lungs = Box.around(source.layers[1] | source.layers[2])
    top, bottom, left, right = (random.normal(MARGIN, 0.025, 4) * np.repeat(lungs.shape, 2)).astype(int)
    box = Box(lungs.top - top, lungs.bottom + bottom, lungs.left - left, lungs.right + right)
    layers = warped(random, source.layers, box, SIZE, 3, 0.008) / 255
    if random.random() < 0.5:
        layers = layers[[0, 2, 1, 3], :, ::-1]
    image, disease = layers[0], layers[3]
    labels = [source.opacity, *(finding in source.entry.findings for finding in FINDINGS)]
    if library is not None:
        image, disease = with_shadows(random, library, image, layers[1:3])
    if library is not None or source.entry.source != "nih":
        labels = [np.nan if library is not None else source.opacity] + [np.nan] * len(FINDINGS)
    if random.random() < 0.15:
        image = with_clutter(random, image)
    image = lung_window(processed(random, softened(random, image) if is_varied else image, 0.25))

    right_lung, left_lung, target = (resized(layer, (GRID, GRID)) for layer in (layers[1], layers[2], disease))
    weight = (right_lung + left_lung) * (source.is_clear or source.entry.is_outlined)
    place = anatomy(np.array([right_lung, left_lung]))
    return image[None], place, target, weight, np.array(labels, np.float32)
