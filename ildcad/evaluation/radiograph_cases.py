"""Each radiograph of a cohort, analysed once and kept in the cache."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from ildcad.cohort.cache import cached
from ildcad.cohort.runner import Failure, Workers, explaining_failures, run_cases
from ildcad.errors import InputError
from ildcad.evaluation.region_reference import region_grades
from ildcad.io.images import require_existing
from ildcad.io.models import SHIPPED
from ildcad.io.radiograph_manifest import RadiographCase
from ildcad.io.radiographs import radiograph_from_image, read_mask, read_radiograph
from ildcad.progress import Progress
from ildcad.radiograph.chest import Chest, find_chest
from ildcad.radiograph.framing import resized
from ildcad.radiograph.model import PRESETS, load_model
from ildcad.radiograph.network_features import NetworkFeatures
from ildcad.radiograph.regions import divide_lungs
from ildcad.radiograph.samples import Features, Samples
from ildcad.radiograph.training import CaseSamples, TrainingSettings, case_samples, reference_grades

MAP_PIXEL_MM = 0.75  # maps are smooth over centimetres, so region scores need no finer grid
SAMPLES_HELD = 600_000  # over all cases, which keeps memory flat


@dataclass(frozen=True)
class FeatureChoice:
    """Those of a preset or, if one is named, of a model file."""

    preset: str
    model: Path | None = None

    def load(self) -> Features:
        return load_model(self.model).features if self.model else TrainingSettings(self.preset).features


@dataclass(frozen=True)
class AnalysedCase:
    name: str
    patient: str
    file: Path
    has_reference: bool
    sample_counts: np.ndarray
    """By grade."""
    region_grades: np.ndarray
    is_abnormal: bool
    cautions: tuple[str, ...]
    was_cached: bool

    def array(self, name: str) -> np.ndarray:
        with np.load(self.file) as arrays:
            return arrays[name]

    def training_samples(self) -> CaseSamples:
        features, grades, is_clear = map(self.array, ("features", "grades", "is_clear"))
        return CaseSamples(self.patient, features, grades, is_clear, not self.is_abnormal)

    def reduced(self) -> tuple[Chest, Samples]:
        """The chest on the grid of the arrays ``regions`` and ``reference``, with the samples placed on it."""
        image = sitk.GetImageFromArray(self.array("pixels"))
        radiograph = radiograph_from_image(image, tuple(self.array("spacing_mm").tolist()))
        chest = Chest(radiograph, radiograph.like(self.array("lungs")))
        return chest, Samples(self.array("points"), self.array("features"))


def analyse_cases(
    cases: Sequence[RadiographCase], choice: FeatureChoice, cache: Path, workers: Workers, progress: Progress
) -> tuple[list[AnalysedCase], dict[str, str]]:
    """The usable cases in their order, and the cause for each of the others."""
    tasks = ((case, choice, cache) for case in cases)
    results = dict(run_cases(_analysed, tasks, len(cases), workers, progress, "Analysing case"))
    analysed, failures = [], {}
    for number, case in enumerate(cases):
        if isinstance(result := results[number], Failure):
            failures[case.name] = case.row.origin + result.cause
        else:
            analysed.append(result)
    if not analysed:
        with explaining_failures(failures):
            raise InputError("No case is left.")
    return analysed, failures


def _analysed(task: tuple[RadiographCase, FeatureChoice, Path], progress: Progress) -> AnalysedCase:
    case, choice, cache = task
    features = choice.load()
    network = choice.model or PRESETS["default"] if isinstance(features, NetworkFeatures) else None
    inputs = [case.image, case.lung_mask, SHIPPED / "lung-fields.npz", network, *case.lesion_masks]
    for path in filter(None, inputs):
        require_existing(path)
    settings = ["radiograph", case.spacing_mm, None if network else repr(features)]
    file, was_cached = cached(cache, inputs, settings, lambda: _arrays(case, features))
    with np.load(file) as arrays:
        is_outlined, cautions = bool(arrays["is_outlined"]), tuple(arrays["cautions"].tolist())
        counts, regions = np.bincount(arrays["grades"], minlength=6), arrays["region_grades"]
    has_reference, is_abnormal = is_outlined or not case.is_labelled_abnormal, is_outlined or case.is_labelled_abnormal
    return AnalysedCase(
        case.name, case.patient, file, has_reference, counts, regions, is_abnormal, cautions, was_cached
    )


def _arrays(case: RadiographCase, features: Features) -> dict[str, Any]:
    radiograph = read_radiograph(case.image, case.spacing_mm)
    chest = find_chest(radiograph, read_mask(case.lung_mask, radiograph) if case.lung_mask else None)
    reference = np.zeros(chest.labels.shape, np.uint8)
    for path in case.lesion_masks:
        grades = reference_grades(sitk.GetArrayFromImage(read_mask(path, chest.radiograph)))
        np.copyto(reference, grades, where=reference == 0)
    samples, regions = features.samples(chest), sitk.GetArrayFromImage(divide_lungs(chest))
    labelled = case_samples("", chest, samples, chest.radiograph.like(reference), features.radius_mm)

    step = max(int(MAP_PIXEL_MM / chest.pixel_mm.max()), 1)
    every = (slice(step // 2, None, step),) * 2
    moved, lungs = replace(samples, points=(samples.points - step // 2) / step), chest.labels[every].copy()
    nearest = np.clip(np.rint(moved.points).astype(int), 0, np.subtract(lungs.shape, 1))
    lungs[*nearest.T] = samples.values_in(chest.labels)  # a sample at the lung's edge must stay inside it
    return {
        "features": samples.features,
        "grades": labelled.grades,
        "is_clear": labelled.is_clear,
        "sample_regions": samples.values_in(regions),
        "is_outlined": not labelled.is_normal_image,
        "region_grades": region_grades(regions, reference),
        "cautions": np.array(chest.cautions, str),
        "points": moved.points,
        "spacing_mm": step * chest.pixel_mm[::-1],
        "pixels": resized(chest.radiograph.pixels, lungs.shape),
        "lungs": lungs,
        "regions": regions[every],
        "reference": reference[every],
    }
