"""The 2007 paper's 126 features on stock SciPy: what a researcher would write instead.

    python -m Testing.benchmarks.scipy_peer IMAGE LUNGS OUT.npz

It is given every ordinary advantage: each lung is cropped, the disc's spectrum is reused, and all cores are used.
"""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy import fft, ndimage

from ildcad.threads import thread_count

RADIUS, STEP, SCALES = 128, 10, (1, 2, 4, 8, 16)
FILTERS = [(0, (0, 0))] + [
    (sigma, order) for sigma in SCALES for order in ((0, 0), (0, 1), (1, 0), (0, 2), (1, 1), (2, 0))
]
MARGIN = RADIUS + 4 * max(SCALES)


def peer_features(pixels: np.ndarray, lungs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Points as (row, column), and features, of an image with 0.143 mm pixels. In ``lungs`` 1 is right and 2 left."""
    points, texture, positions = map(
        np.concatenate, zip(*(_lung(pixels, lungs == n, n == 2) for n in (1, 2)), strict=True)
    )
    return points, np.hstack([texture, positions / positions.std(axis=0)])


def _lung(pixels: np.ndarray, mask: np.ndarray, is_left: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    points = STEP * np.argwhere(mask[::STEP, ::STEP])
    [box] = ndimage.find_objects(mask.astype(np.uint8))
    image, mask = np.pad(pixels[box].astype(float), MARGIN), np.pad(mask[box], MARGIN)
    local = points - [span.start for span in box] + MARGIN
    if is_left:
        image, mask, local[:, 1] = image[:, ::-1], mask[:, ::-1], mask.shape[1] - 1 - local[:, 1]
    nearest = ndimage.distance_transform_edt(~mask, return_distances=False, return_indices=True)
    y, x = np.clip(2 * nearest - np.indices(mask.shape), 0, np.reshape(mask.shape, (2, 1, 1)) - 1)
    image = image[nearest[0, y, x], nearest[1, y, x]]
    disc = np.hypot(*np.ogrid[-RADIUS : RADIUS + 1, -RADIUS : RADIUS + 1]) <= RADIUS
    shape = [fft.next_fast_len(length, real=True) for length in image.shape]
    spectrum = fft.rfft2(disc / disc.sum(), shape)

    def moments(sigma: int, order: tuple[int, int]) -> np.ndarray:
        response = ndimage.gaussian_filter(image, sigma, order)
        level = response.mean()
        response -= level
        power, raw = np.ones_like(response), []
        for _ in range(4):
            power *= response
            raw.append(fft.irfft2(fft.rfft2(power, shape) * spectrum, shape)[*(local + RADIUS).T])
        mean, second, third, fourth = raw
        variance = second - mean**2
        skewness = (third - 3 * mean * second + 2 * mean**3) / variance**1.5
        kurtosis = (fourth - 4 * mean * third + 6 * mean**2 * second - 3 * mean**4) / variance**2
        return np.transpose([mean + level, np.sqrt(variance), skewness, kurtosis])

    with ThreadPoolExecutor(thread_count()) as pool:
        texture = np.hstack(list(pool.map(moments, *zip(*FILTERS, strict=True))))
    return points, texture, (local - ndimage.center_of_mass(mask))[:, ::-1]


if __name__ == "__main__":
    import SimpleITK as sitk

    points, features = peer_features(*(sitk.GetArrayFromImage(sitk.ReadImage(path)) for path in sys.argv[1:3]))
    np.savez(sys.argv[3], points=points, features=features)
