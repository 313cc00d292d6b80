"""The path through the CT scan of the ray that ends in each point of the radiograph.

In a patient who has not moved, a cone beam's rays are straight lines whose offset and slope vary linearly over the
detector. Breathing bends them. So the ray of a point ``s`` meets the coronal plane at depth ``t`` in

    s + offset(s) + t slope(s) + t^2 bend(s)

where each term is a smooth 2D field. Bone gets a further offset and slope, as the lungs slide along the ribs.
The model is linear in the fields' coefficients, and a Gaussian prior says which of them an examination makes likely.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ildcad.compiled import kernel
from ildcad.reference.layers import Layers
from ildcad.threads import map_threads, thread_count

DEPTH_UNIT_MM = 80.0
ACROSS, DOWN, SLOPE_ACROSS, SLOPE_DOWN = range(4)
SPREADS_MM = np.array(
    [
        # constant, linear across, linear down, longest wave
        (20.0, 10.0, 10.0, 3.0),  # offset across
        (20.0, 10.0, 20.0, 7.0),  # offset down
        (6.0, 1.5, 1.5, 2.0),  # slope across: the patient is turned
        (6.0, 1.5, 4.0, 2.5),  # slope down: the patient leans
        (1.0, 1.0, 1.0, 1.0),  # bend across
        (1.5, 1.0, 1.5, 1.3),  # bend down
        (0.7, 1.0, 0.5, 0.5),  # bone offset across
        (4.0, 1.0, 4.0, 1.5),  # bone offset down
        (2.0, 0.5, 2.0, 0.7),  # bone slope down
    ]
)
FIELDS = len(SPREADS_MM)
WAVE_DECAY = 2.0


@dataclass(frozen=True)
class Rays:
    """Points ``s`` are in the CT's (across, down) millimetres, where the first guess puts the radiograph."""

    centre: np.ndarray
    half_size: np.ndarray
    middle_depth_mm: float
    coefficients: np.ndarray
    """``FIELDS`` x terms down x terms across."""

    def basis(self, positions: np.ndarray, axis: int) -> np.ndarray:
        """Along one axis: a constant, a ramp and cosine waves, on a new last axis."""
        unit = ((positions - self.centre[axis]) / self.half_size[axis]).astype(np.float32)[..., None]
        terms = np.cos((unit + 1) * (np.pi / 2 * np.arange(self.coefficients.shape[1])).astype(np.float32))
        terms[..., 1:2] = unit
        return terms

    def depth(self, y_mm: np.ndarray) -> np.ndarray:
        return ((y_mm - self.middle_depth_mm) / DEPTH_UNIT_MM).astype(np.float32)

    def fields(self, across: np.ndarray, down: np.ndarray) -> np.ndarray:
        """``FIELDS`` x down x across. The first two include the point itself."""
        fields = self.basis(down, 1) @ self.coefficients.astype(np.float32) @ self.basis(across, 0).T
        fields[ACROSS] += across
        fields[DOWN] += down[:, None]
        return fields

    def through(self, points: np.ndarray, y_mm: np.ndarray) -> np.ndarray:
        """Planes x N x 2: the ``s`` whose rays meet N (across, down) points of soft tissue in each coronal plane."""
        powers = self.depth(y_mm)[:, None] ** np.arange(3)
        planes = np.einsum("pm,mcij->cpij", powers, self.coefficients[:6].reshape(3, 2, *self.coefficients.shape[1:]))
        found = np.repeat(points[None], len(y_mm), axis=0)
        for _ in range(20):
            across, down = self.basis(found[..., 0], 0), self.basis(found[..., 1], 1)
            step = points - found - np.einsum("cpnj,pnj->pnc", down @ planes.astype(np.float32), across)
            found += 0.9 * step
            if np.abs(step).max() < 0.05:
                break
        return found

    def cone(self, source_mm: float) -> np.ndarray:
        """The coefficients of a beam whose source is that far behind the lungs (in front of them, if negative)."""
        coefficients = np.zeros_like(self.coefficients)
        coefficients[SLOPE_ACROSS, 0, 1], coefficients[SLOPE_DOWN, 1, 0] = -DEPTH_UNIT_MM * self.half_size / source_mm
        return coefficients

    def precision(self, source_is_known: bool) -> np.ndarray:
        """The inverse of the prior covariance of the flattened coefficients."""
        order = np.arange(self.coefficients.shape[1])
        spreads = SPREADS_MM[:, 3, None, None] * (np.hypot(order[:, None], order).clip(2) / 2) ** -WAVE_DECAY
        spreads[:, 0, 0], spreads[:, 0, 1], spreads[:, 1, 0] = SPREADS_MM[:, :3].T
        inverse = spreads.ravel() ** -2.0
        # The source's distance changes two coefficients together (Sherman-Morrison).
        shared = self.cone(8000 if source_is_known else 1200).ravel()
        return np.diag(inverse) - np.outer(inverse * shared, inverse * shared) / (1 + shared @ (inverse * shared))


def cast(layers: Layers, fields: np.ndarray, depths: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The line integrals of the ``wanted`` pixels, then their derivatives by each of the ``FIELDS``."""
    in_pixels = fields / np.float32(layers.spacing[0])
    in_pixels[:2] -= (layers.origin / layers.spacing)[:, None, None]
    sums, threads = np.zeros((1 + FIELDS, *wanted.shape), np.float32), thread_count()
    map_threads(lambda first: _cast(layers.values, in_pixels, depths, wanted, first, threads, sums), range(threads))
    sums[1:] /= layers.spacing[0]
    return sums


@kernel
def _sample(plane: np.ndarray, x: Any, z: Any) -> tuple[float, float, float]:
    """The bilinear value and its two derivatives. The plane's edges continue outwards."""
    zero = np.float32(0)
    x = min(max(x, zero), np.float32(plane.shape[1] - 1.001))
    z = min(max(z, zero), np.float32(plane.shape[0] - 1.001))
    i, k = np.uint32(x), np.uint32(z)
    x, z, right, below = x - np.float32(i), z - np.float32(k), i + np.uint32(1), k + np.uint32(1)
    upper_step, lower_step = plane[k, right] - plane[k, i], plane[below, right] - plane[below, i]
    upper = plane[k, i] + x * upper_step
    down = plane[below, i] + x * lower_step - upper
    return upper + z * down, upper_step + z * (lower_step - upper_step), down


@kernel
def _cast(
    values: np.ndarray,
    fields: np.ndarray,
    depths: np.ndarray,
    wanted: np.ndarray,
    first: int,
    stride: int,
    sums: np.ndarray,
) -> None:
    for row in range(first, wanted.shape[0], stride):
        for column in range(wanted.shape[1]):
            if not wanted[row, column]:
                continue
            f = fields[:, row, column]
            total = x0 = z0 = x1 = z1 = x2 = z2 = bone_x0 = bone_z0 = bone_z1 = np.float32(0)
            for slab in range(len(depths)):
                t = depths[slab]
                x, z = f[0] + t * (f[2] + t * f[4]), f[1] + t * (f[3] + t * f[5])
                soft, dx, dz = _sample(values[0, slab], x, z)
                bone, bone_dx, bone_dz = _sample(values[1, slab], x + f[6], z + f[7] + t * f[8])
                dx, dz, total = dx + bone_dx, dz + bone_dz, total + soft + bone
                x0, x1, x2 = x0 + dx, x1 + t * dx, x2 + t * t * dx
                z0, z1, z2 = z0 + dz, z1 + t * dz, z2 + t * t * dz
                bone_x0, bone_z0, bone_z1 = bone_x0 + bone_dx, bone_z0 + bone_dz, bone_z1 + t * bone_dz
            for index, value in enumerate((total, x0, z0, x1, z1, x2, z2, bone_x0, bone_z0, bone_z1)):
                sums[index, row, column] = value
