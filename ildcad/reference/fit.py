"""A warp, with what a reader should know of its landmarks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np

from ildcad.reference.alignment import Alignment
from ildcad.reference.landmarks import MIN_LANDMARKS, Landmark, refuse_degenerate
from ildcad.reference.silhouette import Silhouette
from ildcad.reference.warp import ConeBeamWarp, FlatWarp, Warp

PRESETS = ("default", "paper")
STRAY_MM = {"default": 20.0, "paper": 30.0}
"""The flat warp has nothing but the other landmarks to go by, so it predicts each less well."""

Fitter = Callable[[Sequence[Landmark]], Warp]


@dataclass(frozen=True)
class Fit:
    warp: Warp
    errors_mm: tuple[float | None, ...]
    """For each landmark, how far it is from where the others put it. None where the others are too few."""
    strays: tuple[int, ...]
    cautions: tuple[str, ...]
    faults: tuple[str, ...]
    """What must be mended before the warp is used for a reference standard."""


def fit_warp(landmarks: Sequence[Landmark], alignment: Alignment, lungs: Silhouette, preset: str = "default") -> Fit:
    """Fit the warp and check each landmark by leaving it out. Too few, coincident or collinear ones are refused."""
    refuse_degenerate(landmarks)
    fitter: Fitter = FlatWarp if preset == "paper" else partial(ConeBeamWarp, alignment=alignment)
    swapped = _swapped(landmarks, alignment)
    kept = [index for index in range(len(landmarks)) if index not in swapped]
    errors, strays = _errors_and_strays(landmarks, kept, fitter, STRAY_MM[preset])

    are_few = len(landmarks) - len(strays) >= max(MIN_LANDMARKS, len(strays))
    drops_strays = preset != "paper" and alignment.is_trusted and are_few
    warp = fitter([mark for index, mark in enumerate(landmarks) if not (drops_strays and index in strays)])
    remedy = "and was left out. Move it, or add one beside it if it is right." if drops_strays else "Check it."
    cautions = [
        f"Landmark '{landmarks[index].name}' is {errors[index]:.0f} mm from where the others put it"
        f"{',' if drops_strays else '.'} {remedy}"
        for index in strays
        if index not in swapped
    ]
    if not alignment.is_trusted and sum(not landmark.is_proposed for landmark in landmarks) < MIN_LANDMARKS:
        cautions.append(
            "The CT and the radiograph match poorly in detail. Check that they are a pair, and each landmark."
        )
    faults = []
    if swapped:
        first, second = (landmarks[index].name for index in swapped)
        faults.append(f"Landmarks '{first}' and '{second}' seem to be swapped on one image. Exchange them.")
    elif _folds(warp, lungs):
        faults.append("The warp folds over itself in the lungs. Move or delete the landmark with the largest error.")
    return Fit(warp, errors, strays, tuple(cautions), tuple(faults))


def _swapped(landmarks: Sequence[Landmark], alignment: Alignment) -> tuple[int, ...]:
    """Two landmarks that are each far from their own place, and near the other's."""
    expected = alignment(np.array([landmark.ct for landmark in landmarks]))
    apart = np.linalg.norm(expected[:, None] - [landmark.radiograph for landmark in landmarks], axis=2)
    for one, other in combinations(np.flatnonzero(apart.diagonal() > STRAY_MM["default"]).tolist(), 2):
        if max(apart[one, other], apart[other, one]) < 0.4 * min(apart[one, one], apart[other, other]):
            return one, other
    return ()


def _errors_and_strays(
    landmarks: Sequence[Landmark], kept: list[int], fitter: Fitter, limit_mm: float
) -> tuple[tuple[float | None, ...], tuple[int, ...]]:
    """A stray spoils its neighbours' errors too, so strays are set aside one by one."""

    def error(index: int, among: Sequence[int]) -> float:
        warp, landmark = fitter([landmarks[other] for other in among if other != index]), landmarks[index]
        return float(np.hypot(*(warp(np.array([landmark.ct]))[0] - landmark.radiograph)))

    def spoil_without(suspect: int) -> float:
        rest = [index for index in kept if index != suspect]
        return sum(error(index, rest) for index in rest)

    if len(kept) <= MIN_LANDMARKS:
        return (None,) * len(landmarks), tuple(index for index in range(len(landmarks)) if index not in kept)
    while True:
        errors = [error(index, kept) for index in range(len(landmarks))]
        suspects = sorted((index for index in kept if errors[index] > limit_mm), key=errors.__getitem__)[-3:]
        if not suspects or len(kept) <= max(MIN_LANDMARKS + 1, len(landmarks) // 2):
            return tuple(errors), tuple(i for i in range(len(landmarks)) if i not in kept or errors[i] > limit_mm)
        stray = suspects[0] if len(suspects) == 1 else min(suspects, key=spoil_without)
        kept = [index for index in kept if index != stray]


def _folds(warp: Warp, lungs: Silhouette) -> bool:
    """Whether the Jacobian changes sign anywhere over the lungs."""
    here, across, down = (warp(lungs.samples + step) for step in np.array([(0, 0, 0), (1, 0, 0), (0, 0, -1)]))
    across, down = across - here, down - here
    return bool((across[:, 0] * down[:, 1] - across[:, 1] * down[:, 0] <= 0).any())
