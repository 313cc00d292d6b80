"""Continuing lung texture past the lung's border, so that filters do not respond to the border itself."""

import numpy as np

from ildcad.compiled import kernel

MAX_REFLECTIONS = 8


def mirrored(pixels: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Each pixel outside the mask takes the value of its reflection about the nearest contour pixel.

    A reflection that overshoots a thin part of the mask is reflected again; one that keeps missing takes the
    contour's value. So nothing outside the mask reaches the result.
    """
    rows, columns = nearest_inside(mask)
    result = np.array(pixels, np.float32, order="C")
    _reflect(result, rows, columns)
    return result


def nearest_inside(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Row and column of the nearest pixel of a mask that is not empty: SciPy's feature transform, but faster."""
    rows, columns = np.empty(mask.shape, np.int32), np.empty(mask.shape, np.int32)
    _nearest_in_columns(np.ascontiguousarray(mask, bool), rows)
    _nearest_in_rows(rows, columns, np.empty((2, mask.shape[1]), np.int64))
    return rows, columns


@kernel
def _nearest_in_columns(mask: np.ndarray, rows: np.ndarray) -> None:
    height, width = mask.shape
    for y in range(height):
        for x in range(width):
            rows[y, x] = y if mask[y, x] else (rows[y - 1, x] if y else -1)
    for y in range(height - 2, -1, -1):
        for x in range(width):
            above, below = rows[y, x], rows[y + 1, x]
            if below > y and (above < 0 or below - y < y - above):
                rows[y, x] = below


@kernel
def _nearest_in_rows(rows: np.ndarray, columns: np.ndarray, sites: np.ndarray) -> None:
    """Maurer's sweep: of each column's nearest pixel, keep those whose Voronoi cell crosses this row."""
    height, width = rows.shape
    site_y, site_x = sites[0], sites[1]
    for y in range(height):
        count = 0
        for x in range(width):
            if rows[y, x] < 0:
                continue
            while count > 1:
                a, b = site_x[count - 1] - site_x[count - 2], x - site_x[count - 1]
                u, v, w = site_y[count - 2] - y, site_y[count - 1] - y, rows[y, x] - y
                if (a + b) * v * v - b * u * u - a * w * w <= a * b * (a + b):
                    break
                count -= 1
            site_y[count], site_x[count] = rows[y, x], x
            count += 1
        k = 0
        for x in range(width):
            while k + 1 < count:
                dy, dx, next_dy, next_dx = site_y[k] - y, site_x[k] - x, site_y[k + 1] - y, site_x[k + 1] - x
                if dy * dy + dx * dx <= next_dy * next_dy + next_dx * next_dx:
                    break
                k += 1
            rows[y, x], columns[y, x] = site_y[k], site_x[k]


@kernel
def _reflect(pixels: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> None:
    height, width = pixels.shape
    for y in range(height):
        for x in range(width):
            v, u = y, x
            for _ in range(MAX_REFLECTIONS):
                row, column = rows[v, u], columns[v, u]
                if row == v and column == u:
                    break
                v, u = min(max(2 * row - v, 0), height - 1), min(max(2 * column - u, 0), width - 1)
            pixels[y, x] = pixels[rows[v, u], columns[v, u]]
