"""Random patterns that can be evaluated at any point. Points are N x 3, in units of the pattern's cell size."""

import numpy as np

from ildcad.compiled import kernel

PERIOD = 32


def random_lattice(rng: np.random.Generator) -> np.ndarray:
    """Three uniform numbers for each cell of a repeating lattice."""
    return rng.random((PERIOD, PERIOD, PERIOD, 3), np.float32)


@kernel
def cell_distances(points: np.ndarray, lattice: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point's distance to the nearest of one random seed per cell, and to the wall of that seed's Voronoi cell."""
    to_seed, to_wall = np.empty(len(points), np.float32), np.empty(len(points), np.float32)
    for index in range(len(points)):
        z, y, x = points[index]
        k0, j0, i0 = int(np.floor(z)), int(np.floor(y)), int(np.floor(x))
        first = second = (9.0, 0.0, 0.0, 0.0)
        for k in range(k0 - 1, k0 + 2):
            for j in range(j0 - 1, j0 + 2):
                for i in range(i0 - 1, i0 + 2):
                    a, b, c = k & (PERIOD - 1), j & (PERIOD - 1), i & (PERIOD - 1)
                    dz, dy, dx = k + lattice[a, b, c, 0] - z, j + lattice[a, b, c, 1] - y, i + lattice[a, b, c, 2] - x
                    squared = dz * dz + dy * dy + dx * dx
                    if squared < first[0]:
                        first, second = (squared, dz, dy, dx), first
                    elif squared < second[0]:
                        second = (squared, dz, dy, dx)
        apart = np.sqrt((first[1] - second[1]) ** 2 + (first[2] - second[2]) ** 2 + (first[3] - second[3]) ** 2)
        to_seed[index], to_wall[index] = np.sqrt(first[0]), (second[0] - first[0]) / (2 * apart + 1e-9)
    return to_seed, to_wall


@kernel
def ripples(points: np.ndarray, lattice: np.ndarray) -> np.ndarray:
    """Three independent smooth noises at each point, with a mean of 0 and a deviation near 1."""
    noise = np.zeros((len(points), 3), np.float32)
    for index in range(len(points)):
        z, y, x = points[index]
        k0, j0, i0 = int(np.floor(z)), int(np.floor(y)), int(np.floor(x))
        for k in range(k0, k0 + 2):
            for j in range(j0, j0 + 2):
                for i in range(i0, i0 + 2):
                    weight = 6.0 * (1 - abs(z - k)) * (1 - abs(y - j)) * (1 - abs(x - i))
                    a, b, c = k & (PERIOD - 1), j & (PERIOD - 1), i & (PERIOD - 1)
                    for channel in range(3):
                        noise[index, channel] += weight * (lattice[a, b, c, channel] - 0.5)
    return noise
