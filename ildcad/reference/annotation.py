"""Everything that a reader decides about one case. It is a value, so undoing is going back to an earlier one."""

from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import numpy as np

from ildcad.radiograph.chest import SIDES
from ildcad.radiograph.subtlety import SUBTLETIES, UNGRADED
from ildcad.reference.fit import PRESETS
from ildcad.reference.landmarks import Landmark
from ildcad.reference.polygons import Rings, Vertices, checked_outline

ORIGINS = ("drawn", "proposed", "proposed and edited")
SLICE_STEP_MM = 10.0  # 2007 paper, section II.C


@dataclass(frozen=True)
class Outline:
    """A lesion on one coronal slice."""

    y_mm: float
    vertices: Vertices
    """LPS (x, z)."""
    origin: str = "drawn"
    is_accepted: bool = True
    """False for a proposal that the reader has not judged. It is not part of the reference standard."""

    @property
    def points(self) -> np.ndarray:
        return np.insert(self.vertices, 1, self.y_mm, axis=1)


@dataclass(frozen=True)
class Region:
    """An area drawn on the radiograph. It stays where it is when the warp changes."""

    vertices: Vertices
    """(across, down) millimetres."""
    value: int
    """In a correction, 1 to add the area and 0 to remove it. Otherwise a key of ``SUBTLETIES``."""


@dataclass(frozen=True)
class Annotation:
    preset: str = "default"
    landmarks: tuple[Landmark, ...] = ()
    slice_step_mm: float = SLICE_STEP_MM
    slices_done_mm: tuple[float, ...] = ()
    outlines: tuple[Outline, ...] = ()
    lesion_mask: str = ""
    """The file name in the case folder of a 3D mask of lesions, if there is one."""
    whole_lungs: tuple[str, ...] = ()
    corrections: tuple[Region, ...] = ()
    grades: tuple[Region, ...] = ()
    """Later regions lie over earlier ones, here and in ``corrections``."""
    base_grade: int = UNGRADED
    """The grade of the abnormal area that no region covers."""
    is_normal: bool = False
    is_finished: bool = False

    def rings(self) -> Rings:
        """The accepted outlines, in LPS."""
        return Rings.of([outline.points for outline in self.outlines if outline.is_accepted], 3)

    def to_json(self) -> dict[str, Any]:
        lists = {
            name: [vars(item) for item in getattr(self, name)]
            for name in ("landmarks", "outlines", "corrections", "grades")
        }
        return vars(self) | lists

    @staticmethod
    def from_json(stored: dict[str, Any]) -> "Annotation":
        """Raises ``KeyError``, ``TypeError`` or ``ValueError`` for what ``to_json`` could not have given."""

        def regions(name: str, values: Any) -> tuple[Region, ...]:
            return tuple(Region(checked_outline(one["vertices"]), _among(one["value"], values)) for one in stored[name])

        return Annotation(
            _among(stored["preset"], PRESETS),
            tuple(map(_landmark, stored["landmarks"])),
            max(numbers([stored["slice_step_mm"]], 1)[0], 0.1),
            numbers(stored["slices_done_mm"], len(stored["slices_done_mm"])),
            tuple(map(_outline, stored["outlines"])),
            PurePath(stored["lesion_mask"]).name,
            tuple(_among(side, SIDES.values()) for side in stored["whole_lungs"]),
            regions("corrections", (0, 1)),
            regions("grades", SUBTLETIES),
            _among(stored["base_grade"], SUBTLETIES),
            _among(stored["is_normal"], (False, True)),
            _among(stored["is_finished"], (False, True)),
        )


def numbers(values: Any, count: int) -> tuple[float, ...]:
    found = tuple(map(float, values))
    if len(found) != count or not np.isfinite(found).all():
        raise ValueError(f"{values} is not {count} numbers")
    return found


def _among(value: Any, allowed: Any) -> Any:
    if value not in allowed:
        raise ValueError(f"{value!r} is not one of {', '.join(map(str, allowed))}")
    return value


def _landmark(stored: dict[str, Any]) -> Landmark:
    (spread,), is_proposed = numbers([stored["depth_spread_mm"]], 1), _among(stored["is_proposed"], (False, True))
    return Landmark(
        str(stored["name"]), numbers(stored["ct"], 3), numbers(stored["radiograph"], 2), spread, is_proposed
    )


def _outline(stored: dict[str, Any]) -> Outline:
    (y_mm,), is_accepted = numbers([stored["y_mm"]], 1), _among(stored["is_accepted"], (False, True))
    return Outline(y_mm, checked_outline(stored["vertices"]), _among(stored["origin"], ORIGINS), is_accepted)
