"""The coronal average projection of a CT scan, as a file."""

from pathlib import Path

import numpy as np

from ildcad.io.arrays import array_view
from ildcad.io.ct import read_ct
from ildcad.io.images import PICTURE_SUFFIXES, is_itk_file, require_suffix, write_image
from ildcad.io.output import refuse_existing, written_whole
from ildcad.reference.projection import coronal_projection


def project_file(ct: Path, out: Path, series: str | None = None, overwrite: bool = False) -> tuple[str, ...]:
    """Write mean HU in the scan's space or, to a picture file, grey values with square pixels. Returns the cautions."""
    require_suffix(out, *PICTURE_SUFFIXES)
    refuse_existing(out, overwrite)
    scan = read_ct(ct, series)
    projection = coronal_projection(scan.image)
    if is_itk_file(out):
        write_image(projection, out)
        return scan.cautions
    from PIL import Image

    hu, spacing = array_view(projection)[::-1, 0], np.array(projection.GetSpacing()[::2])
    picture = Image.fromarray(np.interp(hu, np.quantile(hu, (0.01, 0.998)), (0, 255)).round().astype(np.uint8))
    width, height = np.rint(picture.size * spacing / spacing.min()).astype(int).tolist()
    with written_whole(out) as scratch:
        picture.resize((width, height), Image.Resampling.BICUBIC).save(scratch)
    return scan.cautions
