"""Decoding a series' slices into one volume."""

from collections import defaultdict

import numpy as np
import SimpleITK as sitk

from ildcad.errors import InputError
from ildcad.io.arrays import blank_image
from ildcad.io.ct_series import Series, refuse_spaced
from ildcad.io.dicom import stored_pixels
from ildcad.io.images import damaged, refuse_oversize
from ildcad.threads import map_threads


def decode_series(series: Series, name: str, max_voxels: int) -> sitk.Image:
    """int16 HU on ``series.stacking.grid``."""
    stacking, first = series.stacking, series.frames[0]
    if len(stacking.levels) > 1:
        refuse_spaced(stacking.step_mm, first.thickness_mm, name)
    *plane, count = stacking.grid.size
    refuse_oversize(first.file.path, (*plane, max(count, len(stacking.levels))), max_voxels)
    _refuse_repeats(series, name)
    image, values = blank_image((len(stacking.levels), *plane[::-1]), np.int16)
    _decode(series, values)
    even = stacking.evenly_spaced(values)
    return stacking.grid.place(image) if even is values else stacking.grid.image(even)


def _decode(series: Series, values: np.ndarray) -> None:
    places = defaultdict(list)
    for place, frames in enumerate(series.by_position):
        places[frames[0].file.path].append(place)

    def decode_file(places: list[int]) -> None:
        file = series.by_position[places[0]][0].file
        stored = stored_pixels(file)
        if stored.shape[-2:] != values.shape[1:]:
            raise damaged(file.path)
        for place in places:
            values[place] = series.by_position[place][0].hounsfield(stored)

    map_threads(decode_file, places.values())


def _refuse_repeats(series: Series, name: str) -> None:
    """Copies of a slice are harmless, and so is a little overlap. Two whole volumes under one name are not."""
    repeated = [frames for frames in series.by_position if len(frames) > 1]
    if len(repeated) > len(series.by_position) / 2:
        first, *others = (frame.hounsfield(stored_pixels(frame.file)) for frame in repeated[len(repeated) // 2])
        if any(not np.array_equal(first, other) for other in others):
            raise InputError(
                f"{name} holds different images at the same positions, and no tag tells them apart. "
                "Put each volume in a folder of its own."
            )
