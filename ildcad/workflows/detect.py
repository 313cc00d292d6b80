"""Radiographs in, result folders out."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from ildcad.errors import InputError
from ildcad.io.images import stem, write_image
from ildcad.io.output import refuse_existing, result_folder, write_json
from ildcad.io.radiographs import read_mask, read_radiograph
from ildcad.io.tables import write_table
from ildcad.progress import Progress, part, silent
from ildcad.radiograph.detection import Detection, detect
from ildcad.radiograph.model import Model
from ildcad.radiograph.regions import REGIONS
from ildcad.report.overlay import draw_overlay
from ildcad.threads import map_threads

PROBABILITY_STEPS = 1024  # finer than any model is right, and coarse enough to compress quickly


@dataclass(frozen=True)
class Outcome:
    """One image of a batch: its ``result.json``, or why there is none."""

    image: Path
    case: str
    result: dict[str, Any] | None = None
    error: str = ""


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

        def write(image: sitk.Image, name: str) -> None:
            write_image(radiograph.on_input_grid(image), folder / name)

        def write_probability() -> None:
            steps = sitk.GetArrayViewFromImage(detection.probability) * PROBABILITY_STEPS
            write(
                radiograph.like(np.divide(np.rint(steps, out=steps), PROBABILITY_STEPS, out=steps)), "probability.nrrd"
            )

        jobs: list[Callable[[], None]] = [
            write_probability,
            lambda: draw_overlay(detection).save(folder / "overlay.png", compress_level=1),
            lambda: write(detection.chest.lungs, "lungs.nrrd"),
            lambda: write(detection.regions, "regions.nrrd"),
        ]
        map_threads(lambda job: job(), jobs)
        write_json(detection.summary(), folder / "result.json")


def detect_files(
    images: Sequence[Path],
    out: Path,
    model: Model | None = None,
    lungs: Path | None = None,
    spacing_mm: tuple[float, float] | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> list[Outcome]:
    """A folder for each image, and ``summary.csv``. An unusable image is listed there, and the rest go on."""
    if lungs and len(images) > 1:
        raise InputError("One lung mask cannot serve several images. Give --lungs with one image.")
    cases = case_names(images)
    for path in (out / "summary.csv", *(out / case for case in cases)):
        refuse_existing(path, overwrite)
    outcomes = []
    for index, (image, case) in enumerate(zip(images, cases, strict=True)):
        share = part(progress, index / len(images), (index + 1) / len(images))
        try:
            result = detect_file(image, out / case, model, lungs, spacing_mm, overwrite, share).summary()
            outcomes.append(Outcome(image, case, result))
        except (InputError, PermissionError) as error:
            outcomes.append(Outcome(image, case, error=str(error)))
    if len(outcomes) > 1 or outcomes[0].result:
        write_summary(outcomes, out / "summary.csv")
    return outcomes


def case_names(images: Sequence[Path]) -> list[str]:
    """Each image's stem, numbered where stems repeat. Letter case does not tell folders apart on every system."""
    stems = [stem(image) for image in images]
    counts, taken = Counter(name.casefold() for name in stems), {name.casefold() for name in stems}
    names = []
    for name in stems:
        if counts[name.casefold()] > 1:
            name = next(f"{name}-{n}" for n in range(1, 2 * len(stems)) if f"{name}-{n}".casefold() not in taken)
            taken.add(name.casefold())
        names.append(name)
    return names


def write_summary(outcomes: Sequence[Outcome], path: Path) -> None:
    def row(outcome: Outcome) -> list[object]:
        result = outcome.result or {"score": None, "regions": [{"score": None}] * len(REGIONS), "cautions": []}
        scores = [
            None if scored["score"] is None else round(scored["score"], 4) for scored in (result, *result["regions"])
        ]
        return [outcome.case, str(outcome.image), *scores, " ".join(result["cautions"]), outcome.error]

    header = ["case", "image", "score", *("_".join(region) for region in REGIONS), "cautions", "error"]
    write_table(header, map(row, outcomes), path)
