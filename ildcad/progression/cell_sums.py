"""The pixel-level measurements behind the change map, summed over cells of 2 x 2 pixels."""

import numpy as np

from ildcad.compiled import kernel

MEASUREMENTS = ("tissue", "log tissue", "floor", "texture", "grain", "energy", "gained", "lost")
"""Per scan. ``floor`` is the least density nearby, which vessels do not raise. ``texture`` and ``grain`` are the log
contrast within 5 and 3 pixels, which answer to detail that fills the lung; ``energy``, the squared contrast, answers to
sparse detail too. ``gained`` and ``lost`` are density that no shift of the other scan by a pixel would explain."""

RIM_WEIGHT = 0.03  # the outermost pixels are partly chest wall
DENSITY_FLOOR = 0.05
CONTRAST_FLOOR = 0.012
CEILING = 1.05


@kernel
def cell_sums(pair: np.ndarray, is_lung: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For one section of both scans: weighted sums (2 x ``MEASUREMENTS`` x cells), and the cells' weights."""
    rows, columns = is_lung.shape
    sums = np.zeros((2, len(MEASUREMENTS), rows // 2, columns // 2), np.float32)
    weights = np.zeros((rows // 2, columns // 2), np.float32)
    pixel_weights = np.zeros((rows, columns), np.float32)
    for j in range(2, rows - 2):
        for i in range(2, columns - 2):
            if is_lung[j, i]:
                is_inner = is_lung[j - 1, i] and is_lung[j + 1, i] and is_lung[j, i - 1] and is_lung[j, i + 1]
                pixel_weights[j, i] = 1.0 if is_inner else RIM_WEIGHT
    lows, highs = np.empty(2, np.float32), np.empty(2, np.float32)
    for j in range(2, rows - 2):
        for i in range(2, columns - 2):
            weight = pixel_weights[j, i]
            if weight == 0:
                continue
            weights[j // 2, i // 2] += weight
            for scan in range(2):
                low = high = pair[scan, j, i]
                for b in range(j - 1, j + 2):
                    for a in range(i - 1, i + 2):
                        low, high = min(low, pair[scan, b, a]), max(high, pair[scan, b, a])
                lows[scan], highs[scan] = _bounded(low), _bounded(high)
            for scan in range(2):
                total = count = ring = np.float32(0)
                for b in range(j - 2, j + 3):
                    for a in range(i - 2, i + 3):
                        total += pixel_weights[b, a] * pair[scan, b, a]
                        count += pixel_weights[b, a]
                for step in (-1, 1):
                    ring += pair[scan, j + step, i] + pair[scan, j, i + step]
                tissue, detail = _bounded(pair[scan, j, i]), abs(pair[scan, j, i] - total / count)
                values = (
                    tissue,
                    np.log(tissue + np.float32(DENSITY_FLOOR)),
                    np.log(lows[scan] + np.float32(DENSITY_FLOOR)),
                    np.log(detail + np.float32(CONTRAST_FLOOR)),
                    np.log(abs(pair[scan, j, i] - ring / np.float32(4)) + np.float32(CONTRAST_FLOOR / 2)),
                    detail * detail,
                    max(tissue - highs[1 - scan], np.float32(0)),
                    max(lows[1 - scan] - tissue, np.float32(0)),
                )
                for number in range(len(values)):
                    sums[scan, number, j // 2, i // 2] += weight * values[number]
    return sums, weights


@kernel
def _bounded(tissue: float) -> np.float32:
    return np.float32(min(max(tissue, 0.0), CEILING))
