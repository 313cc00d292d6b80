"""Connected parts of masks, joined face to face."""

import numpy as np
from scipy import ndimage

IN_PLANE = ndimage.generate_binary_structure(3, 1) & (np.arange(3) == 1)[:, None, None]


def components(mask: np.ndarray, in_plane: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Numbered parts, and the voxel count of each number. The background is number 0 and counts as empty."""
    numbers, count = ndimage.label(mask, IN_PLANE if in_plane else None)
    return numbers, np.bincount(numbers[mask], minlength=count + 1)


def share_in(numbers: np.ndarray, sizes: np.ndarray, region: np.ndarray) -> np.ndarray:
    """The fraction of each part that lies in a region."""
    return np.bincount(numbers[region & (numbers > 0)], minlength=len(sizes)) / np.maximum(sizes, 1)


def largest(mask: np.ndarray) -> np.ndarray:
    numbers, sizes = components(mask)
    return mask & (numbers == sizes.argmax())


def touching(mask: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """The parts of a mask that hold a seed."""
    numbers, sizes = components(mask)
    return (share_in(numbers, sizes, seeds) > 0)[numbers]


def fill_holes(mask: np.ndarray) -> np.ndarray:
    """Add whatever the mask encloses. The first and last slices count as closed, since a scan may end mid-lung."""
    rim = np.ones(mask.shape, bool)
    rim[:, 1:-1, 1:-1] = False
    return ~touching(~mask, rim)
