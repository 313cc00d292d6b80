"""A radiograph's texture features, saved for other programs."""

from pathlib import Path

import numpy as np

from ildcad.io.output import refuse_existing, written_whole
from ildcad.io.radiographs import read_mask, read_radiograph
from ildcad.radiograph.chest import Chest, find_chest
from ildcad.radiograph.texture_features import TextureFeatures


def write_features(
    image: Path,
    out: Path,
    lungs: Path | None = None,
    spacing_mm: tuple[float, float] | None = None,
    overwrite: bool = False,
) -> Chest:
    """Save the paper's 126 features of the grey values as stored, with the points as (x, y) pixels of the input."""
    refuse_existing(out, overwrite)
    radiograph = read_radiograph(image, spacing_mm)
    chest = find_chest(radiograph, read_mask(lungs, radiograph) if lungs else None)
    features = TextureFeatures(standardise=False)
    samples = features.samples(chest)
    points = chest.radiograph.pose.undo_points(samples.points, chest.labels.shape)[:, ::-1]
    with written_whole(out) as scratch, scratch.open("wb") as file:
        np.savez(
            file, features=samples.features, points=points, names=features.names, side=samples.values_in(chest.labels)
        )
    return chest
