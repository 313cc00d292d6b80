"""What runs in the worker. Slicer imports this file too, so each job imports its algorithms itself."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import SimpleITK as sitk

from ildcad.io.hounsfield import AIR_HU
from ildcad.io.identity import MismatchError
from ildcad.io.output import result_folder
from ildcad.progress import Progress, part
from ildcad.progression.settings import CompareSettings
from ildcad.threads import map_threads
from ildslicer.worker.scans import scan_from_scene, unchanged_series
from ildslicer.worker.shared import Memory, Shared, StampedFile
from ildslicer.worker.snapshot import Snapshot, Voxels

if TYPE_CHECKING:
    from ildcad.progression.comparison import Comparison

NAMES = ("The baseline", "The follow-up")
MARGIN_VOXELS = 8
SQUARE_MM = 35
COUNTED_ABOVE = 50


@dataclass(frozen=True)
class Request:
    """Everything that the slow half of a comparison depends on."""

    scans: tuple[Shared[Snapshot], ...]
    lungs: tuple[Shared[Snapshot] | None, ...]
    model: StampedFile
    registration: str
    force: bool


@dataclass(frozen=True)
class Result:
    summary: dict[str, Any]
    lung_corners: np.ndarray
    """Two opposite corners of a box round the lungs, in LPS."""
    peak_z_mm: float = 0.0
    """The level at which most lung has changed, or the lungs' middle in a stable pair."""
    registered: Voxels | None = None
    change: Voxels | None = None


_last: Memory["Comparison"] = Memory()


def warm_up(progress: Progress) -> None:
    import ildcad.workflows.compare  # noqa: F401


def make_example(progress: Progress) -> tuple[sitk.Image, sitk.Image]:
    from ildcad.simulation.pairs import phantom_pair

    progress(0.1, "Generating two phantom scans")
    pair = phantom_pair("progression")
    return pair.baseline, pair.followup


def find_lungs(volume: Shared[Snapshot], mask: Shared[Snapshot] | None, name: str, progress: Progress) -> sitk.Image:
    """The lungs that a comparison would use: 1 right, 2 left."""
    from ildcad.ct.lungs import lungs_from_mask, segment_lungs

    progress(0.1, "Finding the lungs")
    scan = scan_from_scene(volume.load(), name)
    if mask is None:
        return segment_lungs(scan.image).labels
    return lungs_from_mask(scan.image, scan.from_input_grid(mask.load().in_world())).labels


def checkerboard(baseline: Shared[Snapshot], registered: Shared[Snapshot], progress: Progress) -> Voxels:
    """The two scans in alternate squares, which stay in place from slice to slice."""
    progress(0.1, "Making the checkerboard")
    first, second = baseline.load(), registered.load().placed()
    grid, placed = second.grid, first.voxels
    if first.warp or first.stacking or not placed.grid.matches(grid):
        placed = Voxels.of(grid.resample(first.in_world(), outside=AIR_HU))
    squares = [
        (np.arange(size) * step // SQUARE_MM).astype(int) for size, step in zip(grid.size, grid.spacing, strict=True)
    ]
    z, y, x = np.ix_(squares[2] if 1 in grid.size else squares[2][:1], squares[1], squares[0])
    return Voxels(np.where((z + y + x) % 2 == 1, second.array, placed.array), grid)


def compare(
    request: Request,
    settings: CompareSettings,
    wants_images: bool,
    export: tuple[Path, tuple[str, str]] | None,
    progress: Progress,
) -> Result | str:
    """Compare, unless that was just done, and classify. Gives the reason instead if the scans do not belong together.

    ``export`` holds a folder for the report, and the scans' names.
    """
    try:
        comparison = _last.recall(request, lambda: _compare(request, part(progress, 0, 0.85)))
    except MismatchError as error:
        return f"{str(error).partition('. ')[0]}."
    progress(0.85, "Classifying the sections")
    for level, z_mm in settings.levels_mm.items():
        comparison = comparison.moved(level, z_mm)
    if settings.strategy != comparison.settings.strategy:
        comparison = comparison.with_strategy(settings.strategy)
    if export:
        progress(0.9, "Writing the report")
        _export(comparison, request, *export)
    grid = comparison.pair.halfway.grid
    corners = grid.point(np.array([(0, 0, 0), np.subtract(grid.size, 1)]))
    result = Result(comparison.summary(), corners)
    if not wants_images:
        return result
    progress(0.9, "Warping the follow-up")
    change = Voxels.of(comparison.change_map())
    low, high = np.rint(change.grid.index(corners)).astype(int).tolist()
    box = tuple(
        slice(max(start - MARGIN_VOXELS, 0), stop + MARGIN_VOXELS) for start, stop in zip(low, high, strict=True)
    )
    change = replace(change, array=change.array[box[::-1]], grid=change.grid.cropped(box[::-1]))
    return Result(
        result.summary, corners, _peak_z_mm(change, result.summary), Voxels.of(comparison.pair.registered()), change
    )


def _export(comparison: "Comparison", request: Request, out: Path, names: tuple[str, str]) -> None:
    from ildcad.workflows.compare import save_comparison

    first, second = map(unchanged_series, comparison.pair.scans, (scan.load() for scan in request.scans))
    with result_folder(out) as folder:
        save_comparison(comparison, folder, names)
        if first and second:
            from ildcad.export.progression import export_comparison

            export_comparison(comparison, first[0], second[0], folder / "dicom", (first[1], second[1]))


def _peak_z_mm(change: Voxels, summary: dict[str, Any]) -> float:
    z_mm = change.grid.axis(2)
    if summary["verdict"] == "stable" and not summary["mixed"]:
        return float(z_mm[len(z_mm) // 2])
    return float(z_mm[(np.abs(change.array[:, ::4, ::4]) > COUNTED_ABOVE).sum(axis=(1, 2)).argmax()])


def _compare(request: Request, progress: Progress) -> "Comparison":
    from ildcad.progression.model import load_model
    from ildcad.workflows.compare import compare_scans

    progress(0, "Reading the scans")
    model = load_model(request.model.path)
    scans = map_threads(lambda number: scan_from_scene(request.scans[number].load(), NAMES[number]), (0, 1))
    first, second = (
        scan.from_input_grid(mask.load().in_world(), f"{name}'s lung mask") if mask else None
        for scan, mask, name in zip(scans, request.lungs, NAMES, strict=True)
    )
    settings = CompareSettings(registration=request.registration)
    return compare_scans(scans[0], scans[1], model, settings, (first, second), request.force, part(progress, 0.1, 1))
