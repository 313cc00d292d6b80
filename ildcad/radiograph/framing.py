"""What the networks see: a box of the radiograph, at a fixed size, with its tone curve taken out."""

from dataclasses import dataclass

import numpy as np

from ildcad.separable import along_each_axis, tent_weights

TONE_QUANTILES = np.array([0.002, *np.linspace(0.03, 0.97, 15), 0.998])


@dataclass(frozen=True)
class Box:
    """Rows ``top:bottom`` and columns ``left:right`` of an image."""

    top: int
    bottom: int
    left: int
    right: int

    @staticmethod
    def around(mask: np.ndarray) -> "Box":
        """The smallest box that holds a mask, which must not be empty."""
        rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
        return Box(int(rows[0]), int(rows[-1]) + 1, int(columns[0]), int(columns[-1]) + 1)

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def grown(self, share: float, within: tuple[int, ...]) -> "Box":
        """The box with ``share`` of its size added on each side, as far as an image of shape ``within`` allows."""
        down, across = (round(share * size) for size in self.shape)
        return Box(
            max(self.top - down, 0),
            min(self.bottom + down, within[0]),
            max(self.left - across, 0),
            min(self.right + across, within[1]),
        )


def resized(pixels: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Bilinear resampling to rows x columns, which averages instead of aliasing when it shrinks."""
    down, across = map(tent_weights, shape, pixels.shape)
    return along_each_axis(pixels[:, None], [down, np.ones((1, 1)), across])[:, 0]


def equalised(pixels: np.ndarray) -> np.ndarray:
    """Grey values replaced by their approximate rank, from -1 to 1.

    Exposure, bit depth, window and look-up table all keep the order of grey values, so none of them shows here.
    """
    knots, first = np.unique(np.quantile(pixels[::2, ::2], TONE_QUANTILES), return_index=True)
    return np.interp(pixels, knots, 2 * TONE_QUANTILES[first] - 1).astype(np.float32)
