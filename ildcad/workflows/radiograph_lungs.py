"""The lung fields of a radiograph, as a file."""

from pathlib import Path

from ildcad.io.images import require_suffix, write_image
from ildcad.io.output import refuse_existing
from ildcad.io.radiographs import read_radiograph
from ildcad.radiograph.chest import Chest, find_chest


def segment_radiograph_file(
    image: Path, out: Path, spacing_mm: tuple[float, float] | None = None, overwrite: bool = False
) -> Chest:
    """Write the lung fields on the input's grid: 1 right, 2 left."""
    require_suffix(out, ".png", ".tif", ".tiff")
    refuse_existing(out, overwrite)
    chest = find_chest(read_radiograph(image, spacing_mm))
    write_image(chest.radiograph.on_input_grid(chest.lungs), out)
    return chest
