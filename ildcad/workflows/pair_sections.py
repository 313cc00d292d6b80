"""The listed sections of a cohort of CT pairs, registered once and kept in the cache."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from ildcad.cohort.cache import cached
from ildcad.cohort.runner import Failure, Workers, explaining_failures, run_cases
from ildcad.errors import InputError
from ildcad.evaluation.pair_manifest import Listed, ScanPair
from ildcad.evaluation.sections import CachedSection
from ildcad.io.images import require_existing
from ildcad.io.models import prefixed
from ildcad.progress import Progress
from ildcad.progression.comparison import Comparison, Section
from ildcad.progression.fusion import WHOLE_SECTION
from ildcad.progression.model import DEFAULT_MODEL
from ildcad.progression.section_features import section_features
from ildcad.progression.settings import LEVELS, CompareSettings
from ildcad.workflows.compare import compare_scans
from ildcad.workflows.register import read_pair

Level = str | float | None


@dataclass(frozen=True)
class Preparation:
    """How pairs are brought into line."""

    registration: str = "fast"
    force: bool = False


def cohort_sections(
    pairs: Mapping[ScanPair, Sequence[Listed]],
    preparation: Preparation,
    cache: Path,
    workers: Workers,
    progress: Progress,
) -> tuple[list[CachedSection], dict[str, str]]:
    """The usable sections in their order, and the cause for each pair or section that is not.

    A section counts even where its alignment scores low, since a reader judges it.
    """
    tasks = ((rows, preparation, cache) for rows in pairs.values())
    results = dict(run_cases(_sections, tasks, len(pairs), workers, progress, "Registering pair"))
    sections, failures = [], {}
    for number, rows in enumerate(pairs.values()):
        if isinstance(result := results[number], Failure):
            failures[rows[0].pair_name] = rows[0].row.origin + result.cause
            continue
        for section in result:
            if problem := str(section.array("problem")):
                failures[section.case] = section.listed.row.origin + problem
            else:
                sections.append(section)
    if not sections:
        with explaining_failures(failures):
            raise InputError("No pair is left.")
    return sections, failures


def _sections(task: tuple[Sequence[Listed], Preparation, Path], progress: Progress) -> list[CachedSection]:
    rows, preparation, cache = task
    pair, levels = rows[0].pair, sorted((listed.level for listed in rows), key=str)
    for path in filter(None, (*pair.scans, *pair.lungs)):
        require_existing(path)
    key = ["sections", pair.series, levels, preparation.registration, preparation.force]
    file, was_cached = cached(
        cache, [*pair.scans, *pair.lungs, DEFAULT_MODEL], key, lambda: _arrays(pair, levels, preparation, progress)
    )
    with np.load(file) as arrays:
        is_section = bool(arrays["is_section"])
    if levels == [None] and not is_section:
        if rows[0].grade is not None:
            raise InputError(f"These scans are volumes, so `level` must be {', '.join(LEVELS)} or a z in mm.")
        return [CachedSection(rows[0], level, file, number, was_cached) for number, level in enumerate(LEVELS)]
    if is_section and len(rows) > 1:
        raise InputError("These scans are single sections, but several levels are listed. Keep one row.")
    return [
        CachedSection(
            each, WHOLE_SECTION if each.level is None else each.level, file, levels.index(each.level), was_cached
        )
        for each in rows
    ]


def _arrays(pair: ScanPair, levels: Sequence[Level], preparation: Preparation, progress: Progress) -> dict[str, Any]:
    baseline, followup, masks = read_pair(pair.scans, pair.series, pair.lungs)
    settings = CompareSettings(registration=preparation.registration)
    comparison = compare_scans(baseline, followup, None, settings, masks, preparation.force, progress)
    arrays: dict[str, Any] = {"is_section": comparison.pair.halfway.is_section}
    for number, level in enumerate(LEVELS if levels == [None] and not arrays["is_section"] else levels):
        try:
            arrays |= prefixed(str(number), _section_arrays(comparison, _section_at(comparison, level)))
        except InputError as error:
            arrays[f"{number}.problem"] = str(error)
    return arrays


def _section_at(comparison: Comparison, level: Level) -> Section:
    if comparison.pair.halfway.is_section:
        return comparison.sections[0]
    if level in LEVELS:
        return comparison.sections[LEVELS.index(level)]
    if isinstance(level, float):
        return comparison.moved(LEVELS[0], level).sections[0]
    raise InputError(f"These scans are volumes, so `level` must be {', '.join(LEVELS)} or a z in mm.")


def _section_arrays(comparison: Comparison, section: Section) -> dict[str, Any]:
    images, pair = section.images, comparison.pair
    if section.index is None or not images.lungs.any():
        raise InputError("The two scans share no lung at this level. Correct `level`, or rate it `reject`.")
    features, grid = section_features(images, section.tally.change_points), pair.registration.halfway_grid()
    if not pair.halfway.is_section:
        grid = grid.section(float(pair.halfway.grid.axis(2)[section.index]))
    cells = pair.halfway.cell_image(comparison.analysis.maps.change.astype(np.float32))
    change = sitk.GetArrayFromImage(sitk.Resample(cells, grid.image(np.zeros(grid.shape, np.uint8))))
    upright = slice(None, None, -1 if pair.halfway.normal else 1)  # outside the axial plane, rows run from the feet
    return {
        "problem": "",
        "z_mm": section.z_mm,
        "is_assessable": comparison.analysis.is_assessable[section.index],
        "spacing_mm": images.spacing_mm[::-1],
        "baseline": np.rint(images.baseline[upright]).astype(np.int16),
        "followup": np.rint(images.followup[upright]).astype(np.int16),
        "change": np.rint(100 * change.squeeze(pair.halfway.normal) * (images.lungs > 0))[upright].astype(np.int8),
        "difference": features.difference,
        "baseline_texture": features.textures[0],
        "followup_texture": features.textures[1],
        "change_points": features.change_points,
    }
