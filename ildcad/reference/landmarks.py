"""Pairs of points that show the same anatomy in the CT scan and on the radiograph."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ildcad.errors import InputError
from ildcad.radiograph.chest import SIDES
from ildcad.reference.alignment import Alignment, flat
from ildcad.reference.silhouette import Silhouette
from ildcad.separable import smoothed

MIN_LANDMARKS, MAX_LANDMARKS = 3, 60
MIN_APART_MM = 2.0
MIN_WIDTH_MM = 5.0
HINTS = {
    "apex": "the highest point of the lung, under the first ribs",
    "chest wall": "the inner edge of a rib, half-way down the lung",
    "costophrenic angle": "the tip of the angle between the diaphragm and the chest wall",
    "diaphragm": "the top of the dome",
    "carina": "where the trachea divides",
}


@dataclass(frozen=True)
class Landmark:
    name: str
    ct: tuple[float, ...]
    """LPS millimetres."""
    radiograph: tuple[float, ...]
    """(across, down) in millimetres from the first pixel of the upright radiograph."""
    depth_spread_mm: float = 0.0
    """How uncertain ``ct``'s y is. A click on the projection does not fix it."""
    is_proposed: bool = False
    """True until a reader moves either point."""

    @property
    def hint(self) -> str:
        return next((hint for place, hint in HINTS.items() if self.name.endswith(place)), "")


def seen_on_projection(name: str, x: float, z: float, radiograph: Sequence[float], lungs: Silhouette) -> Landmark:
    """A landmark whose depth is not known, and is taken from the lung at that place."""
    y, spread = lungs.depth_at(x, z)
    return Landmark(name, (float(x), y, float(z)), tuple(map(float, radiograph)), spread)


def refuse_degenerate(landmarks: Sequence[Landmark]) -> None:
    """Raise unless the landmarks can fix a warp."""
    if len(landmarks) < MIN_LANDMARKS:
        raise InputError(
            f"Too few landmarks: {len(landmarks)}. Place at least {MIN_LANDMARKS} pairs; 6 to 10 are best."
        )
    if len(landmarks) > MAX_LANDMARKS:
        raise InputError(f"Too many landmarks: {len(landmarks)}. Keep at most {MAX_LANDMARKS} pairs.")
    on_ct, on_radiograph = np.array([m.ct for m in landmarks]), np.array([m.radiograph for m in landmarks])
    for image, points in (("CT projection", flat(on_ct)), ("radiograph", on_radiograph)):
        close = np.argwhere(np.triu(np.linalg.norm(points[:, None] - points, axis=2) < MIN_APART_MM, 1))
        if len(close):
            first, second = (landmarks[index].name for index in close[0])
            raise InputError(f"Landmarks '{first}' and '{second}' coincide on the {image}. Move or delete one.")
        if np.linalg.eigvalsh(np.cov(points.T, bias=True))[0] < MIN_WIDTH_MM**2:
            raise InputError(f"The landmarks lie on one line on the {image}. Spread them over both lungs.")


def propose_landmarks(
    lungs: Silhouette, carina: Sequence[float] | None, alignment: Alignment, size_mm: np.ndarray
) -> tuple[Landmark, ...]:
    """Points of the CT's lungs that a reader can check, paired by the alignment, as far as the film shows them."""
    points = {
        f"{side} {place}": at for label, side in SIDES.items() for place, at in _lung_points(lungs, label).items()
    }
    if carina is not None:
        points["carina"] = np.array(carina)
    landmarks: list[Landmark] = []
    for (name, point), seen in zip(points.items(), alignment(np.array(list(points.values()))), strict=True):
        is_apart = all(np.hypot(*(seen - other.radiograph)) > 5 * MIN_APART_MM for other in landmarks)
        if is_apart and (seen >= 0).all() and (seen < size_mm).all():
            landmarks.append(Landmark(name, tuple(point.tolist()), tuple(seen.tolist()), is_proposed=True))
    return tuple(landmarks)


def _lung_points(lungs: Silhouette, label: int) -> dict[str, np.ndarray]:
    voxels = np.argwhere(lungs.labels == label)[:, ::-1]
    if len(voxels) < 1000:
        return {}
    points = lungs.grid.point(voxels)
    outward, z = points[:, 0] * (1 if SIDES[label] == "left" else -1), points[:, 2]

    def extreme(score: np.ndarray) -> np.ndarray:
        is_near = np.linalg.norm(points - points[score.argmax()], axis=1) < 25
        return points[is_near & (score >= score.max() - 2)].mean(axis=0)

    def from_middle(is_part: np.ndarray) -> np.ndarray:
        return np.linalg.norm(points[:, :2] - points[is_part, :2].mean(axis=0), axis=1)

    # The dome is where a ray runs furthest along the lung's floor, which is what makes it a sharp edge.
    is_floor = voxels[:, 2] == (lungs.labels == label).argmax(axis=0)[voxels[:, 1], voxels[:, 0]]
    counts = np.zeros((lungs.grid.size[2], 1, lungs.grid.size[0]))
    np.add.at(counts[:, 0], tuple(voxels[is_floor, ::-2].T), 1)
    edge = smoothed(counts, np.divide((3, 1, 10), lungs.grid.spacing[::-1]))[voxels[:, 2], 0, voxels[:, 0]] * is_floor
    return {
        "apex": extreme(z - 0.3 * from_middle(z > z.max() - 25)),
        "chest wall": extreme(outward - 2 * np.abs(z - np.quantile(z, 0.6))),
        "costophrenic angle": extreme(outward - 0.6 * z),
        "diaphragm": extreme(np.where(edge > 0.8 * edge.max(), z, -np.inf)),
    }
