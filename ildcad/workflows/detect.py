"""Radiographs in, result folders out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import SimpleITK as sitk

from ildcad.cohort.folders import Case, Outcome, run_into_folders
from ildcad.cohort.inputs import stamp
from ildcad.cohort.runner import HERE, Workers
from ildcad.cohort.summary import Summary
from ildcad.errors import InputError
from ildcad.io import tables
from ildcad.io.images import stem, write_image
from ildcad.io.output import refuse_existing, result_folder, write_json
from ildcad.io.radiographs import read_mask, read_radiograph
from ildcad.progress import Progress, part, silent
from ildcad.radiograph.detection import Detection, detect
from ildcad.radiograph.model import PRESETS, Model, load_model
from ildcad.radiograph.regions import REGIONS
from ildcad.report.overlay import draw_overlay
from ildcad.threads import map_threads

PROBABILITY_STEPS = 1024  # finer than any model is right, and coarse enough to compress quickly

Spacing = tuple[float, float] | None


def detect_file(
    image: Path,
    out: Path,
    model: Model | None = None,
    lungs: Path | None = None,
    spacing_mm: tuple[float, float] | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Detection:
    """Analyse one radiograph and write its results into the folder ``out``."""
    refuse_existing(out, overwrite)
    progress(0.0, "Reading the radiograph")
    radiograph = read_radiograph(image, spacing_mm)
    detection = detect(radiograph, model, read_mask(lungs, radiograph) if lungs else None, part(progress, 0.1, 0.8))
    progress(0.8, "Writing results")
    write_detection(detection, out, overwrite)
    return detection


def write_detection(detection: Detection, out: Path, overwrite: bool = False) -> None:
    """The probability, lungs and regions on the input's grid, with ``overlay.png`` and ``result.json``."""
    refuse_existing(out, overwrite)
    radiograph = detection.chest.radiograph
    with result_folder(out) as folder:

        def write(image: sitk.Image, name: str, steps: int = 0) -> None:
            write_image(radiograph.on_input_grid(image, steps), folder / name)

        jobs: list[Callable[[], None]] = [
            lambda: write(detection.probability, "probability.nrrd", PROBABILITY_STEPS),
            lambda: draw_overlay(detection).save(folder / "overlay.png", compress_level=1),
            lambda: write(detection.chest.lungs, "lungs.nrrd"),
            lambda: write(detection.regions, "regions.nrrd"),
        ]
        map_threads(lambda job: job(), jobs)
        write_json(detection.summary(), folder / "result.json")


@dataclass(frozen=True)
class DetectOptions:
    model: Path = PRESETS["default"]
    lungs: Path | None = None
    spacing_mm: Spacing = None
    with_pdf: bool = False
    with_dicom: bool = False


def detect_files(
    inputs: Sequence[Path],
    out: Path,
    options: DetectOptions | None = None,
    workers: Workers = HERE,
    overwrite: bool = False,
    progress: Progress = silent,
) -> list[Outcome]:
    """A folder for each radiograph, and ``summary.csv``. An input is an image, a folder of images or a manifest.

    An unusable image is listed, and the rest go on. Results in ``out`` that are up to date are kept.
    """
    options = options or DetectOptions()
    options = replace(options, model=options.model.absolute(), lungs=options.lungs and options.lungs.absolute())
    load_model(options.model)
    cases = [case for path in inputs for case in _cases(path.absolute(), out, options)]
    if options.lungs and len(cases) > 1:
        raise InputError("One lung mask cannot serve several images. Name each in a manifest's `lung_mask` column.")
    summary = Summary(["image"], ["score", *("_".join(region) for region in REGIONS)], _scores)
    return run_into_folders(cases, {"model": stamp([options.model])}, summary, out, workers, overwrite, progress)


def _cases(path: Path, out: Path, options: DetectOptions) -> list[Case]:
    def case(name: str, image: Path, own: DetectOptions = options, origin: str = "") -> Case:
        settings = {"spacing_mm": own.spacing_mm, "pdf": own.with_pdf, "dicom": own.with_dicom}
        return Case(name, (image.resolve(),), partial(_write_case, name, image, own), (own.lungs,), settings, origin)

    if path.is_dir():
        from ildcad.io.radiograph_folder import radiographs_in

        return [case(stem(image), image) for image in radiographs_in(path, out)]
    if path.suffix.lower() in tables.SUFFIXES:
        from ildcad.io.radiograph_manifest import read_radiograph_manifest

        cases = []
        for listed in read_radiograph_manifest(path, with_reference=False):
            lungs, spacing_mm = options.lungs or listed.lung_mask, listed.spacing_mm or options.spacing_mm
            own = replace(options, lungs=lungs, spacing_mm=spacing_mm)
            cases.append(case(listed.name, listed.image, own, listed.row.origin))
        return cases
    return [case(stem(path), path)]


def _write_case(name: str, image: Path, options: DetectOptions, out: Path, progress: Progress) -> None:
    if options.with_dicom:
        from ildcad.export.source import require_dicom

        require_dicom(image)
    detection = detect_file(image, out, load_model(options.model), options.lungs, options.spacing_mm, progress=progress)
    if options.with_pdf:
        from ildcad.report.radiograph import write_radiograph_report

        write_radiograph_report(detection, name, out / "report.pdf")
    if options.with_dicom:
        from ildcad.export.radiograph import export_detection

        export_detection(detection, image, out / "dicom")


def _scores(result: dict[str, Any]) -> list[float | None]:
    return [None if scored["score"] is None else round(scored["score"], 4) for scored in (result, *result["regions"])]
