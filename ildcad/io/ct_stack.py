"""Stacking a series' slices into an evenly spaced volume."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ildcad.errors import InputError
from ildcad.io.ct_series import Series, refuse_spaced
from ildcad.io.dicom import stored_pixels
from ildcad.io.grid import Grid
from ildcad.io.images import damaged, refuse_oversize
from ildcad.threads import map_threads


@dataclass(frozen=True)
class Stack:
    values: np.ndarray
    """int16 HU by slice, row and column."""
    grid: Grid
    """Sheared, if the gantry was tilted."""
    missing_mm: tuple[tuple[float, float], ...]
    """The z of the slices on either side of each gap."""


def stack_series(series: Series, name: str, max_voxels: int) -> Stack:
    if len(series.by_position) > 1:
        refuse_spaced(series.step_mm, series.frames[0].thickness_mm, name)
    heights = series.heights_mm
    first, last = series.by_position[0][0], series.by_position[-1][0]
    count = len(heights)
    if np.abs(heights - np.linspace(heights[0], heights[-1], count)).max() > 0.1 * series.step_mm:
        count = round(np.ptp(heights) / series.step_mm) + 1
    size = (series.header.Columns, series.header.Rows, count)
    refuse_oversize(first.file.path, (*size[:2], max(count, len(heights))), max_voxels)

    step = np.subtract(last.position, first.position) / (count - 1) if count > 1 else series.normal * series.step_mm
    step_mm = float(np.linalg.norm(step))
    axes = np.column_stack([first.orientation[:3], first.orientation[3:], step / step_mm])
    grid = Grid(first.position, (*first.spacing, step_mm), size, tuple(axes.ravel().tolist()))
    _refuse_repeats(series, name)
    return Stack(_evenly_spaced(_decode(series), heights, count), grid, _gaps(series, grid))


def _decode(series: Series) -> np.ndarray:
    values = np.empty((len(series.by_position), series.header.Rows, series.header.Columns), np.int16)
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
    return values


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


def _evenly_spaced(values: np.ndarray, heights: np.ndarray, count: int) -> np.ndarray:
    if len(heights) == 1:
        return values
    places = np.interp(np.linspace(heights[0], heights[-1], count), heights, np.arange(len(heights)))
    if count == len(heights) and np.abs(places - np.arange(count)).max() <= 0.1:
        return values
    even = np.empty((count, *values.shape[1:]), np.int16)
    for target, place in zip(even, places, strict=True):
        below = min(int(place), len(values) - 2)
        weight = np.float32(place - below)
        target[:] = np.rint(values[below] * (1 - weight) + values[below + 1] * weight)
    return even


def _gaps(series: Series, grid: Grid) -> tuple[tuple[float, float], ...]:
    """A gap is a step much longer than those around it. A stretch of longer steps is only uneven spacing."""
    steps = np.diff(series.heights_mm)
    to_centre_mm = np.dot(grid.direction[6:8], np.multiply(grid.spacing[:2], np.subtract(grid.size[:2], 1)) / 2)
    levels = [float(frames[0].position[2] + to_centre_mm) for frames in series.by_position]
    gaps = []
    for place in np.flatnonzero(steps > 1.75 * series.step_mm):
        nearby = steps[max(0, place - 2) : place + 3]
        if steps[place] > 10 or np.sum(nearby > steps[place] / 1.75) <= len(nearby) / 2:
            low, high = sorted(levels[place : place + 2])
            gaps.append((low, high))
    if gaps and abs(series.normal[2]) < 0.8:
        raise InputError("Slices are missing from this reformatted series. Give the axial series.")
    return tuple(sorted(gaps))
