"""What else differs between two scans, and could pass for a change in the disease."""

import numpy as np
import SimpleITK as sitk

from ildcad.ct.aerated import BONE_HU
from ildcad.ct.filters import blur
from ildcad.ct.lungs import shrunken_sides
from ildcad.io.ct import Scan
from ildcad.io.grid import Grid
from ildcad.progression.measures import Densitometry
from ildcad.progression.settings import SIDES

SCANS = ("baseline", "follow-up")
LARGE_VOLUME_RATIO, EXPIRATORY_VOLUME_RATIO = 0.87, 0.7
EXPIRATORY_QUARTILE_HU = -800  # at full inspiration, well over a quarter of even a diseased lung is darker
LEFT_OUT_SHARE = 0.01
ENHANCEMENT_HU = 60
FLUID_HU, EFFUSION_MM = (-25, 45), 14


def volume_cautions(measured: tuple[Densitometry, Densitometry]) -> list[str]:
    volumes = [each.counts.sum() * each.grid.voxel_ml for each in measured]
    if not all(volumes):
        return []
    cautions, ratio = [], min(volumes) / max(volumes)
    if ratio < LARGE_VOLUME_RATIO:
        cautions.append(
            f"Lung volume differs by {volumes[1] / volumes[0] - 1:+.0%} ({volumes[0]:.0f} to {volumes[1]:.0f} ml). "
            "Density was corrected as for a different breath, but a loss of volume may also be fibrosis."
        )
    before, after = (each.counts.sum(axis=(1, 2, 3)) * each.grid.voxel_ml for each in measured)
    if before.all() and after.all() and shrunken_sides(after, before):
        right, left = after / before - 1
        cautions.append(
            f"The lungs changed unequally in volume: right {right:+.0%}, left {left:+.0%}. Look for collapse, airless "
            "consolidation, a resection or a raised diaphragm, which the verdict may miss."
        )
    for name, each, volume in zip(SCANS, measured, volumes, strict=True):
        if volume < EXPIRATORY_VOLUME_RATIO * max(volumes):
            cautions.append(f"The {name} may be an expiratory scan: its lungs are much the smaller.")
        elif each.percentile_hu(25) > EXPIRATORY_QUARTILE_HU:
            cautions.append(f"The {name}'s lungs are dense throughout, as in an expiratory scan or diffuse disease.")
    return cautions


def coverage_cautions(measured: tuple[Densitometry, Densitometry]) -> list[str]:
    cautions = []
    for name, each in zip(SCANS, measured, strict=True):
        share = each.left_out.sum() / (each.left_out.sum() + each.counts.sum())
        if share > LEFT_OUT_SHARE:
            levels = z_ranges(each.grid.axis(2), each.left_out > 0.1 * each.left_out.max())
            cautions.append(
                f"{share:.0%} of the {name}'s lung ({levels}) is not covered by both scans, "
                "and is left out of the verdicts and measures."
            )
    return cautions


def z_ranges(z_mm: np.ndarray, is_chosen: np.ndarray) -> str:
    """Runs of chosen slices in words."""
    edges = np.flatnonzero(np.diff(np.r_[False, is_chosen, False])).reshape(-1, 2)
    return "z = " + ", ".join(f"{z_mm[start]:.0f} to {z_mm[stop - 1]:.0f}" for start, stop in edges) + " mm"


def _sampled_slices(scan: Scan, lungs: sitk.Image, shares: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Denoised axial slices with their masks, at shares of the lungs' height from the base."""
    hu, labels = sitk.GetArrayViewFromImage(scan.image), sitk.GetArrayViewFromImage(lungs)
    holding = np.flatnonzero(labels[:, ::4, ::4].any(axis=(1, 2)))
    chosen = np.unique(holding[(shares * len(holding)).astype(int)]) if len(holding) else holding
    return [(blur(hu[z : z + 1], 1.2, lungs.GetSpacing())[0], labels[z]) for z in chosen]


def _blood_hu(scan: Scan, lungs: sitk.Image) -> float | None:
    """The upper quartile of what lies between the lungs and in front of the spine: mostly heart and great vessels."""
    values = [np.empty(0)]
    for hu, labels in _sampled_slices(scan, lungs, np.linspace(0.4, 0.7, 5)):
        is_between = np.maximum.accumulate(labels == 1, axis=1) & (labels == 0)
        is_between &= np.maximum.accumulate(labels[:, ::-1] == 2, axis=1)[:, ::-1]
        rows = np.flatnonzero(labels.any(axis=1))
        is_between[: rows[len(rows) // 8]] = is_between[rows[len(rows) // 2] :] = False
        values.append(hu[is_between & (hu > -20)])
    blood = np.concatenate(values)
    return float(np.percentile(blood, 75)) if len(blood) > 100 else None


def contrast_cautions(scans: tuple[Scan, Scan], lungs: tuple[sitk.Image, sitk.Image]) -> list[str]:
    first, second = (_blood_hu(scan, mask) for scan, mask in zip(scans, lungs, strict=True))
    tags = [scan.contrast_agent for scan in scans]
    if first is not None and second is not None and abs(second - first) > ENHANCEMENT_HU:
        enhanced = SCANS[second > first]
    elif set(tags) == {True, False}:
        enhanced = SCANS[tags.index(True)]
    else:
        return []
    return [f"Only the {enhanced} shows contrast agent, or it shows much more. That makes lung look denser."]


def effusion_cautions(name: str, scan: Scan, lungs: sitk.Image) -> list[str]:
    """Look for a layer of fluid between the back of each lung and the ribs, which normally touch."""
    row_mm = Grid.of(lungs).spacing[1]
    if min(lungs.GetSize()) == 1:
        return []
    cautions, slices = [], _sampled_slices(scan, lungs, np.linspace(0.15, 0.6, 16))
    for number, side in enumerate(SIDES, 1):
        gaps = []
        for hu, labels in slices:
            columns = np.flatnonzero((labels == number).any(axis=0))
            for column in columns[len(columns) // 4 : 3 * len(columns) // 4 : 4]:
                behind = hu[np.flatnonzero(labels[:, column] == number)[-1] + 1 :, column][: int(70 / row_mm)]
                gap = behind[: np.argmax(behind > BONE_HU)]
                if len(gap):
                    gaps.append(row_mm * np.count_nonzero((gap > FLUID_HU[0]) & (gap < FLUID_HU[1])))
        if len(gaps) > 20 and np.percentile(gaps, 25) > EFFUSION_MM / 2 and np.median(gaps) > EFFUSION_MM:
            cautions.append(f"The {name} may show a {side} pleural effusion, which compresses the lung beside it.")
    return cautions
