"""Smooth surfaces over maps of radii or heights."""

import numpy as np
from scipy import linalg, sparse, spatial


def thin_plate(values: np.ndarray, weights: np.ndarray, aspect: float) -> np.ndarray:
    """The surface that bends least while it keeps near the weighted values. It bridges where the weight is 0.

    ``aspect`` is the distance between columns over that between rows.
    """
    rows, columns = values.shape

    def differences(length: int, order: int) -> sparse.csr_array:
        steps = np.diff(np.eye(length), order, axis=0)
        return sparse.csr_array(steps.T @ steps)

    bending = (
        aspect**4 * sparse.kron(differences(rows, 2), differences(columns, 0))
        + 2 * aspect**2 * sparse.kron(differences(rows, 1), differences(columns, 1))
        + sparse.kron(differences(rows, 0), differences(columns, 2))
    ).todia()
    bands = np.zeros((1 - bending.offsets.min(), values.size), order="F")
    bands[-bending.offsets[bending.offsets <= 0]] = bending.data[bending.offsets <= 0]
    bands[0] += weights.ravel() + 1e-6
    loads = ((weights + 1e-6) * values).ravel()
    return linalg.solveh_banded(bands, loads, lower=True, overwrite_ab=True, check_finite=False).reshape(rows, columns)


def hull_exits(points: np.ndarray, origins: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far rays run before they leave the convex hull of some points, which may all lie in one axial plane.

    ``directions`` has the shape (rows, columns, 3), and ``origins`` one point for each row. The second result is the
    hull's outward normal where each ray leaves.
    """
    axes = 3 if np.ptp(points[:, 2]) > 1 else 2
    planes = spatial.ConvexHull(points[:, :axes].astype(float), qhull_options="QJ").equations
    normals, offsets = planes[:, :-1].T.astype(np.float32), planes[:, -1].astype(np.float32)
    distances, facing = np.empty(directions.shape[:2], np.float32), np.zeros_like(directions)
    for row, (origin, fan) in enumerate(zip(origins.reshape(-1, 3), directions, strict=True)):
        clearance = np.maximum(-(origin[:axes] @ normals + offsets), 0.5)
        nearness = fan[:, :axes] @ (normals / clearance)
        faces = nearness.argmax(axis=1)
        distances[row] = 1 / np.maximum(nearness[np.arange(len(fan)), faces], 1e-3)
        facing[row, :, :axes] = normals.T[faces]
    return distances, facing
