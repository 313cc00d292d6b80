"""Preparing a reader study. Its folder gets bare pixels under numbers, so that no file can unblind a reader."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from ildcad.cohort.cache import cache_folder
from ildcad.cohort.runner import HERE, Failure, Workers, explaining_failures, run_cases
from ildcad.errors import InputError
from ildcad.evaluation.pair_manifest import SCANS, read_pair_manifest
from ildcad.evaluation.sections import CachedSection
from ildcad.evaluation.study import DESIGNS, GREY_LEVELS, READERS, Item, Study, picture_file
from ildcad.evaluation.study_tables import write_study_tables
from ildcad.io.images import write_image
from ildcad.io.output import refuse_existing, result_folder
from ildcad.io.radiograph_manifest import RadiographCase, read_radiograph_manifest
from ildcad.io.radiographs import read_mask, read_radiograph
from ildcad.progress import Progress, part, silent
from ildcad.progression.model import load_model as load_progression_model
from ildcad.progression.verdicts import GRADES, Call
from ildcad.radiograph.chest import find_chest
from ildcad.radiograph.detection import detect
from ildcad.radiograph.framing import Box
from ildcad.radiograph.model import load_model
from ildcad.radiograph.regions import divide_lungs
from ildcad.workflows.pair_sections import Preparation, cohort_sections

MARGIN = 0.12  # round the lungs: the chest wall stays, and the corners with burnt-in text mostly go

Prepared = tuple[list[Item], dict[str, str]]


@dataclass(frozen=True)
class StudySettings:
    kind: str
    """A key of ``DESIGNS``."""
    seed: int = 0
    has_second_read: bool = False
    model: Path | None = None
    """The CAD of the second read, if not the shipped one."""
    preparation: Preparation = field(default_factory=Preparation)


def create_study(
    manifest: Path,
    out: Path,
    settings: StudySettings,
    workers: Workers = HERE,
    cache: Path | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> tuple[Study, dict[str, str]]:
    """The study, and the cause for each case that had to be left out."""
    if any((out / READERS).glob("*.json")):
        raise InputError(f"{out} holds readers' answers, which are never replaced. Choose another folder.")
    refuse_existing(out, overwrite)
    if settings.has_second_read and settings.kind == "reference":
        raise InputError("A reference standard must not depend on the CAD. Leave out the second read.")
    out, settings = out.resolve(), replace(settings, model=settings.model and settings.model.absolute())
    with result_folder(out) as folder:
        if settings.kind == "radiograph":
            items, failures = _radiographs(manifest, folder, settings, workers, progress)
        else:
            items, failures = _pairs(manifest, folder, out, settings, cache_folder(cache, out), workers, progress)
        study = Study(folder, settings.kind, settings.seed, settings.has_second_read, items)
        study.save()
        write_study_tables(study)
    return replace(study, folder=out), failures


def _numbers(count: int, seed: int) -> list[str]:
    """Shuffled, because manifests are often sorted by diagnosis."""
    return [f"{number + 1:04}" for number in np.random.default_rng(seed).permutation(count)]


def _write(pixels: np.ndarray, spacing_mm: Sequence[float], path: Path) -> None:
    image = sitk.GetImageFromArray(pixels)
    image.SetSpacing(list(spacing_mm))
    write_image(image, path)


def _radiographs(
    manifest: Path, folder: Path, settings: StudySettings, workers: Workers, progress: Progress
) -> Prepared:
    cases = read_radiograph_manifest(manifest, with_reference=False)
    if settings.has_second_read:
        load_model(settings.model)
    numbers = _numbers(len(cases), settings.seed)
    tasks = ((case, number, folder, settings) for case, number in zip(cases, numbers, strict=True))
    results = sorted(run_cases(_radiograph, tasks, len(cases), workers, progress, "Preparing case"))
    items = [result for _, result in results if isinstance(result, Item)]
    failures = {cases[n].name: cases[n].row.origin + each.cause for n, each in results if isinstance(each, Failure)}
    if not items:
        with explaining_failures(failures):
            raise InputError("No case is left.")
    return items, failures


def _radiograph(task: tuple[RadiographCase, str, Path, StudySettings], progress: Progress) -> Item:
    case, number, folder, settings = task
    radiograph = read_radiograph(case.image, case.spacing_mm)
    lungs = read_mask(case.lung_mask, radiograph) if case.lung_mask else None
    detection = detect(radiograph, load_model(settings.model), lungs) if settings.has_second_read else None
    chest = detection.chest if detection else find_chest(radiograph, lungs)
    regions, around = sitk.GetArrayFromImage(divide_lungs(chest)), Box.around(chest.labels)
    box, pixels = around.grown(MARGIN, regions.shape).slices, chest.radiograph.pixels

    # The window takes the middle half of the stored range, so a reader can still widen it.
    low, high = np.quantile(pixels[around.slices][::4, ::4], [0.002, 0.998])
    grey = np.clip((pixels[box] - low) / max(high - low, 1e-6) / 2 + 0.25, 0, 1)
    parts = {"image": np.rint(GREY_LEVELS * grey).astype(np.uint16), "regions": regions[box]}
    cad = {}
    if detection:
        parts["cad"] = np.rint(100 * sitk.GetArrayViewFromImage(detection.probability)[box]).astype(np.uint8)
        cad = {f"{region.side}_{region.zone}": region.score for region in detection.region_scores}
    for name, array in parts.items():
        _write(array, chest.pixel_mm[::-1].tolist(), picture_file(folder, number, name))
    areas = np.bincount(regions[box].ravel(), minlength=9)[1:]
    absent = [question for question, area in zip(DESIGNS["radiograph"].questions, areas, strict=True) if not area]
    return Item(case.name, number, case.name, cad=cad, absent=absent)


def _pairs(
    manifest: Path, folder: Path, out: Path, settings: StudySettings, cache: Path, workers: Workers, progress: Progress
) -> Prepared:
    is_reference = settings.kind == "reference"
    pairs = read_pair_manifest(manifest, "ignored" if is_reference else "optional")
    model = load_progression_model(settings.model) if settings.has_second_read else None
    sections, failures = cohort_sections(pairs, settings.preparation, cache, workers, part(progress, 0, 0.95))
    items = []
    for section, number in zip(sections, _numbers(len(sections), settings.seed), strict=True):
        progress(0.95, "Writing the sections")
        spacing_mm, listed, cad = section.array("spacing_mm").tolist(), section.listed, {}
        for scan in SCANS:
            _write(section.array(scan), spacing_mm, picture_file(folder, number, scan))
        if model:
            is_assessable = bool(section.array("is_assessable"))
            call = model.call(section.features(), "local") if is_assessable else Call()
            cad = {"verdict": call.verdict, "probabilities": call.probabilities}
            _write(section.array("change") * is_assessable, spacing_mm, picture_file(folder, number, "cad"))
        if is_reference:
            items.append(Item(section.case, number, section.file.stem, _manifest_cells(section, out)))
        else:
            reference = None if listed.grade is None else GRADES[listed.grade + 3]
            cells = {"patient": listed.row.text("patient"), "reference": reference}
            items.append(Item(section.case, number, section.case, cells, cad))
    return items, failures


def _manifest_cells(section: CachedSection, out: Path) -> dict[str, Any]:
    """The level becomes a position, so that a rating stays with the section that the reader saw."""

    def relative(path: Path | None) -> str | None:
        return Path(os.path.relpath(path, out) if path.drive == out.drive else path).as_posix() if path else None

    pair = section.listed.pair
    with np.load(section.file) as arrays:
        level = None if arrays["is_section"] else round(float(section.array("z_mm")), 2)
    cells = {"patient": section.listed.row.text("patient"), "level": level}
    for scan, path, series, lungs in zip(SCANS, pair.scans, pair.series, pair.lungs, strict=True):
        cells |= {scan: relative(path), f"{scan}_series": series, f"{scan}_lungs": relative(lungs)}
    return cells
