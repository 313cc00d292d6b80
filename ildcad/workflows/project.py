"""The coronal average projection of a CT scan, as a file."""

from pathlib import Path

import numpy as np

from ildcad.errors import InputError
from ildcad.io.arrays import array_view
from ildcad.io.ct import read_ct
from ildcad.io.images import ITK_SUFFIXES, is_itk_file, write_image
from ildcad.io.output import refuse_existing, written_whole
from ildcad.io.planes import PICTURE_SUFFIXES
from ildcad.reference.projection import coronal_projection


def project_file(ct: Path, out: Path, series: str | None = None, overwrite: bool = False) -> tuple[str, ...]:
    """Write mean HU in the scan's space or, to a picture file, grey values with square pixels. Returns the cautions."""
    if not is_itk_file(out) and out.suffix.lower() not in PICTURE_SUFFIXES:
        raise InputError(f"{out.name} cannot hold an image. End its name in {', '.join(ITK_SUFFIXES)} or .png.")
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
