"""The shape of the phantom's chest, in LPS millimetres with the carina at the origin.

Organs are fields that are negative inside and grow by about one per millimetre across the surface.
"""

from dataclasses import dataclass

import numpy as np

from ildcad.simulation.tubes import chain

SIDES = (-1, 1)  # the sign of x in the right lung and in the left
CAGE_Z = (-230, -150, -80, -20, 30, 65, 90, 110, 140)
CAGE_HALF_WIDTH = (139, 142, 137, 128, 115, 99, 79, 56, 40)
CAGE_HALF_DEPTH = (90, 94, 93, 86, 73, 58, 43, 30, 24)
CAGE_CENTRE_Y = (0, 0, 2, 6, 12, 17, 20, 21, 21)
CAGE_SQUARENESS = 2.5
VERTEBRA_PITCH_MM = 23.5
FIRST_VERTEBRA_Z = 106


@dataclass(frozen=True)
class Build:
    """How one phantom differs from the next."""

    heart_scale: float
    dome_z: tuple[float, float]
    wall_mm: float
    rib_drop_mm: float

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Build":
        right_dome = rng.uniform(-118, -102)
        domes = (right_dome, right_dome - rng.uniform(10, 20))
        return cls(rng.uniform(0.92, 1.08), domes, rng.uniform(22, 32), rng.uniform(58, 72))


def cage(z: np.ndarray) -> tuple[np.ndarray, ...]:
    """The half-width, half-depth and centre (y) of the inside of the rib cage."""
    profiles = (CAGE_HALF_WIDTH, CAGE_HALF_DEPTH, CAGE_CENTRE_Y)
    return tuple(
        np.mean([np.interp(z + shift, CAGE_Z, profile) for shift in (-10, 0, 10)], axis=0).astype(np.float32)
        for profile in profiles
    )


def spine_y(z: np.ndarray) -> np.ndarray:
    _, half_depth, centre_y = cage(z)
    return centre_y + 0.56 * half_depth


def _oval(x: np.ndarray, y: np.ndarray, half_width: np.ndarray, half_depth: np.ndarray) -> np.ndarray:
    radius = (np.abs(x / half_width) ** CAGE_SQUARENESS + np.abs(y / half_depth) ** CAGE_SQUARENESS) ** (
        1 / CAGE_SQUARENESS
    )
    return (radius - 1) * np.sqrt(half_width * half_depth)


def _rounded_max(first: np.ndarray, second: np.ndarray, radius_mm: float) -> np.ndarray:
    return np.maximum(first, second) + np.maximum(radius_mm - np.abs(first - second), 0) ** 2 / (4 * radius_mm)


def body(x: np.ndarray, y: np.ndarray, z: np.ndarray, build: Build) -> np.ndarray:
    half_width = np.interp(z, (-230, -120, 0, 60, 95, 112, 126, 140), (138, 142, 138, 146, 146, 120, 55, 32))
    half_depth = np.interp(z, (-230, -120, -20, 50, 100, 140), (92, 96, 92, 76, 52, 30))
    return _oval(x, y - cage(z)[2], *(half.astype(np.float32) + build.wall_mm for half in (half_width, half_depth)))


def lungs(x: np.ndarray, y: np.ndarray, z: np.ndarray, build: Build) -> np.ndarray:
    half_width, half_depth, centre_y = cage(z)
    apex = z - 102 + (np.abs(x) - 48) ** 2 / 55 + (y - 20) ** 2 / 110
    field = _rounded_max(_oval(x, y - centre_y, half_width, half_depth), apex, 10)

    dome_z = np.where(x < 0, np.float32(build.dome_z[0]), np.float32(build.dome_z[1]))
    from_dome = np.hypot((np.abs(x) - 58) / 84, (y + 22) / 100)
    field = _rounded_max(field, 0.7 * (dome_z - 38 * from_dome**2 - 22 * from_dome**4 - z), 4)

    septum = np.interp(y - centre_y, (-80, -58, -36, 0, 25, 60), (2, 3, 21, 24, 15, 19)).astype(np.float32)
    field = _rounded_max(field, septum - np.abs(x), 8)
    field = _rounded_max(field, 23 - np.hypot(x, y - spine_y(z)), 8)

    across, up = 0.88 * (x - 20) - 0.47 * (z + 92), 0.47 * (x - 20) + 0.88 * (z + 92)
    heart = np.sqrt((across / 68) ** 2 + ((y + 30 + 0.3 * (x - 20)) / 50) ** 2 + (up / 56) ** 2)
    field = _rounded_max(field, 55 * (build.heart_scale - heart), 12)
    pulmonary_trunk = np.sqrt((x - 18) ** 2 + (y + 22) ** 2 + (0.6 * (z + 22)) ** 2) - 22
    aortic_knob = np.sqrt((x - 20) ** 2 + (0.55 * (y - 12)) ** 2 + (z - 26) ** 2) - 17
    descending_aorta = np.hypot(np.hypot(x - 24 - z / 16, y - spine_y(z) + 17), np.maximum(z - 22, 0)) - 13
    for vessel in (pulmonary_trunk, aortic_knob, descending_aorta):
        field = _rounded_max(field, -vessel, 5)
    return field


def main_airways() -> np.ndarray:
    trachea = chain([(0, -8, 150), (0, -3, 70), (0, 0, 6)], 8.5)
    right = chain([(0, 0, 6), (-16, 2, -14), (-34, 4, -28)], 6.0)
    left = chain([(0, 0, 6), (20, 3, -13), (42, 6, -25)], 5.5)
    return np.concatenate([trachea, right, left])


def ribs(build: Build) -> np.ndarray:
    """Each rib is two tubes, one above the other, which makes it taller than it is thick."""
    tubes = []
    for number in range(12):
        turn = np.linspace(0.035, np.interp(number, (0, 6, 9, 11), (0.8, 0.77, 0.62, 0.35)), 26)
        drop = build.rib_drop_mm * np.interp(number, (0, 4), (0.62, 1.15))
        z = FIRST_VERTEBRA_Z - VERTEBRA_PITCH_MM * number + 5 * np.sin(np.minimum(turn * 12, np.pi))
        z = z - drop * (turn / 0.8) ** 1.25
        half_width, half_depth, centre_y = cage(z)
        sine, cosine = np.sin(np.pi * turn), np.cos(np.pi * turn)
        norm = (np.abs(sine) ** CAGE_SQUARENESS + np.abs(cosine) ** CAGE_SQUARENESS) ** (1 / CAGE_SQUARENESS)
        x, y = (half_width + 7.5) * sine / norm, centre_y + (half_depth + 7.5) * cosine / norm
        tubes += [chain(np.column_stack([side * x, y, z + lift]), 3.8) for side in SIDES for lift in (-2.5, 2.5)]
    return np.concatenate(tubes)


def shoulders_and_sternum() -> np.ndarray:
    tubes = []
    for side in SIDES:
        tubes.append(chain([(side * x, y, z) for x, y, z in ((20, -48, 70), (65, -42, 80), (150, 8, 98))], 6.5))
        blade_tip = np.array([side * 104, 88, -25])
        for x, y in zip(np.linspace(80, 146, 22), np.linspace(72, 42, 22), strict=True):
            tubes.append(chain(np.array([(side * x, y, 78), blade_tip]), 1.9))
    z = np.linspace(62, -85, 8)
    _, half_depth, centre_y = cage(z)
    tubes += [chain(np.column_stack([np.full(8, x), centre_y - half_depth - 9, z]), 5.5) for x in (-8, 0, 8)]
    return np.concatenate(tubes)


def spine(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
    """Vertebral bodies with discs between them, their arches and spinous processes."""
    behind = y - spine_y(z)
    from_middle = np.abs((z - FIRST_VERTEBRA_Z + VERTEBRA_PITCH_MM / 2) % VERTEBRA_PITCH_MM - VERTEBRA_PITCH_MM / 2)
    bodies = np.maximum(np.hypot(x, 1.15 * behind) - (16 - z / 60), from_middle - 9.5)
    arches = np.maximum(np.abs(np.hypot(x, behind - 23) - 10.5) - 2.2, from_middle - 7)
    processes = np.maximum(np.hypot(x, 0.25 * (behind - 44)) - 3.2, from_middle - 6)
    return np.minimum(bodies, np.minimum(arches, processes))
