"""Landmarks in files: ``landmarks.csv``, or a Slicer point list for each image."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ildcad.errors import InputError
from ildcad.io.markups import is_markups_file, read_markups
from ildcad.io.planes import PlaneGrid
from ildcad.io.tables import Row, read_table, write_table
from ildcad.reference.landmarks import MAX_LANDMARKS, Landmark, seen_on_projection
from ildcad.reference.pair import Pair

COLUMNS = ("name", "ct_x_mm", "ct_y_mm", "ct_z_mm", "radiograph_column", "radiograph_row", "origin", "error_mm")
NEAR_LUNGS_MM = 150


def write_landmarks(landmarks: Sequence[Landmark], errors_mm: Sequence[float | None], pair: Pair, path: Path) -> None:
    """CT points are in LPS, with no y where the depth is not known. Columns and rows are the radiograph file's."""
    upright = np.array([landmark.radiograph for landmark in landmarks]) / pair.pixel_mm
    pixels = pair.chest.radiograph.pose.undo_points(upright[:, ::-1], pair.chest.labels.shape)[:, ::-1]
    rows = []
    for landmark, pixel, error in zip(landmarks, pixels.round(2).tolist(), errors_mm, strict=True):
        x, y, z = np.round(landmark.ct, 2).tolist()
        origin = "proposed" if landmark.is_proposed else "placed"
        rows.append(
            [landmark.name, x, None if landmark.depth_spread_mm else y, z, *pixel, origin, error and round(error, 1)]
        )
    write_table(COLUMNS, rows, path)


def read_landmarks(paths: Sequence[Path], pair: Pair, file_grid: PlaneGrid) -> tuple[Landmark, ...]:
    """One table, or the CT's point list and then the radiograph's. Slicer puts the radiograph on ``file_grid``."""
    if [is_markups_file(path) for path in paths] == [False]:
        rows = read_table(paths[0], ("ct_x_mm", "ct_z_mm", "radiograph_column", "radiograph_row"))
        return tuple(_from_row(row, number, pair) for number, row in enumerate(rows[: MAX_LANDMARKS + 1], 1))
    if [is_markups_file(path) for path in paths] != [True, True]:
        raise InputError("--landmarks takes one CSV table, or two Slicer point lists: the CT's, then the radiograph's.")
    (names, on_ct), (other_names, on_radiograph) = map(read_markups, paths)
    if len(on_ct) != len(on_radiograph):
        counts = f"{paths[0].name} has {len(on_ct)} points and {paths[1].name} has {len(on_radiograph)}"
        raise InputError(f"{counts}. Give each point a partner.")
    if len(set(names)) == len(names) and set(names) == set(other_names):
        on_radiograph = on_radiograph[[other_names.index(name) for name in names]]
    has_depth = len(on_ct) > 1 and np.ptp(on_ct[:, 1]) > 0.01  # else they were placed on the projection
    dimensions = len(file_grid.size)
    axes = np.reshape(file_grid.direction, (dimensions, dimensions)) * file_grid.spacing
    pixels = np.linalg.solve(axes, (on_radiograph[:, :dimensions] - file_grid.origin).T).T[:, file_grid.axes]
    return tuple(
        _landmark(name or str(number), x, y if has_depth else None, z, pixel, pair)
        for number, name, (x, y, z), pixel in zip(range(1, MAX_LANDMARKS + 2), names, on_ct, pixels, strict=False)
    )


def _from_row(row: Row, number: int, pair: Pair) -> Landmark:
    def required(column: str) -> float:
        row.required(column)
        return row.number(column) or 0.0

    x, y, z = required("ct_x_mm"), row.number("ct_y_mm"), required("ct_z_mm")
    pixel = np.array([required("radiograph_column"), required("radiograph_row")])
    try:
        return _landmark(
            row.text("name") or str(number), x, y, z, pixel, pair, row.text("origin").lower() == "proposed"
        )
    except InputError as error:
        raise row.error(str(error)) from error


def _landmark(
    name: str, x: float, y: float | None, z: float, pixel: np.ndarray, pair: Pair, is_proposed: bool = False
) -> Landmark:
    radiograph = pair.chest.radiograph
    if (pixel < -0.5).any() or (pixel > np.array(radiograph.input_grid.shape[::-1]) - 0.5).any():
        raise InputError(f"Landmark '{name}' lies outside the radiograph. Place it on that image as it is stored.")
    point = np.array([x, pair.lungs.box[0, 1] if y is None else y, z])
    if (point < pair.lungs.box[0] - NEAR_LUNGS_MM).any() or (point > pair.lungs.box[1] + NEAR_LUNGS_MM).any():
        raise InputError(f"Landmark '{name}' lies far outside the CT's chest. Give it in LPS millimetres.")
    pose, pixel = radiograph.pose, pixel[:: -1 if radiograph.pose.transpose else 1]
    pixel = np.where([pose.flip_columns, pose.flip_rows], np.subtract(radiograph.image.GetSize(), 1) - pixel, pixel)
    seen = tuple((pixel * pair.pixel_mm).tolist())
    if y is None:
        return seen_on_projection(name, x, z, seen, pair.lungs)
    return Landmark(name, tuple(point.tolist()), seen, is_proposed=is_proposed)
