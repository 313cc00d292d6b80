"""Scoring every radiograph with classifiers that never saw its patient (2007, section III.A)."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, astuple, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ildcad.cohort.cache import cached
from ildcad.cohort.runner import Workers, every_result
from ildcad.errors import InputError
from ildcad.evaluation.calibration import calibration_sums
from ildcad.evaluation.folds import stratified_folds
from ildcad.evaluation.radiograph_cases import SAMPLES_HELD, AnalysedCase, FeatureChoice
from ildcad.evaluation.region_reference import GRADE_COUNT
from ildcad.evaluation.roc import LEVELS, probability_levels
from ildcad.io.models import prefixed, unprefixed
from ildcad.learning.classifiers import Classifier
from ildcad.progress import Progress
from ildcad.radiograph.model import Model, Scoring, load_model
from ildcad.radiograph.regions import region_scores
from ildcad.radiograph.subtlety import OBVIOUS, UNGRADED
from ildcad.radiograph.training import TrainingSettings, fit_model


@dataclass(frozen=True)
class Fitted:
    """A classifier in the cache or, without a ``file``, that of the model which ``features`` names."""

    name: str
    features: FeatureChoice
    file: Path | None = None

    def load(self) -> Model:
        if self.file is None:
            return load_model(self.features.model)
        with np.load(self.file) as arrays:
            classifier = Classifier(self.name, unprefixed("classifier", arrays))
            return Model(self.name, self.features.load(), classifier, Scoring(*arrays["scoring"].tolist()))


@dataclass(frozen=True)
class Scores:
    """What one classifier made of one radiograph."""

    file: Path
    counts: np.ndarray
    """(The classifier's own posteriors, the map at the same points) x grades x ``roc.LEVELS``."""
    calibration: np.ndarray
    regions: np.ndarray
    """NaN where the lung is absent."""
    image: float

    def probability_map(self) -> np.ndarray:
        with np.load(self.file) as arrays:
            return arrays["map"] / 255


def assign_folds(cases: Sequence[AnalysedCase], count: int, seed: int) -> list[int]:
    def stratum(case: AnalysedCase) -> int:
        if case.sample_counts[[OBVIOUS, UNGRADED]].any():  # only these teach what is abnormal
            return 0
        return 3 if not case.has_reference else 1 if case.is_abnormal else 2

    return stratified_folds([case.patient for case in cases], list(map(stratum, cases)), count, seed)


def fit_folds(
    cases: Sequence[AnalysedCase],
    folds: Sequence[int],
    names: Sequence[str],
    settings: TrainingSettings,
    cache: Path,
    workers: Workers,
    progress: Progress,
) -> list[list[Fitted]]:
    """For each fold, each named classifier as fitted to the other folds."""
    tasks = []
    for name in names:
        for held_out in range(max(folds) + 1):
            others = [case for case, fold in zip(cases, folds, strict=True) if fold != held_out and case.has_reference]
            chosen = replace(settings, classifier=replace(settings.classifier, name=name))
            tasks.append((sorted(others, key=lambda case: (case.patient, case.file.name)), chosen, cache))
    fitted = every_result(_fit, tasks, len(tasks), workers, progress, "Fitting classifier")
    return [fitted[fold :: max(folds) + 1] for fold in range(max(folds) + 1)]


def score_cases(
    cases: Sequence[AnalysedCase], fitted: Sequence[Sequence[Fitted]], cache: Path, workers: Workers, progress: Progress
) -> dict[str, list[Scores]]:
    """By classifier, each case's scores. ``fitted`` holds the classifiers to use on each case."""
    tasks = [(case, own, cache) for case, own in zip(cases, fitted, strict=True)]
    scores = every_result(_score, tasks, len(tasks), workers, progress, "Scoring case")
    return {each.name: [own[number] for own in scores] for number, each in enumerate(fitted[0])}


def _fit(task: tuple[Sequence[AnalysedCase], TrainingSettings, Path], progress: Progress) -> Fitted:
    cases, settings, cache = task

    def arrays() -> Mapping[str, Any]:
        model = fit_model([case.training_samples().thinned(SAMPLES_HELD // len(cases)) for case in cases], settings)
        return prefixed("classifier", model.classifier.arrays) | {"scoring": astuple(model.scoring)}

    if not cases:
        raise InputError("The other folds hold no case with a reference. Add outlined and normal cases.")
    key = ["fit", [(case.patient, case.file.name) for case in cases], asdict(settings)]
    return Fitted(settings.classifier.name, FeatureChoice(settings.preset), cached(cache, [], key, arrays)[0])


def _score(task: tuple[AnalysedCase, Sequence[Fitted], Path], progress: Progress) -> list[Scores]:
    case, fitted, cache = task

    def scores(one: Fitted) -> Scores:
        key = ["scores", case.file.name, one.file and one.file.name]
        file, _ = cached(cache, [one.features.model], key, lambda: _score_arrays(case, one.load()))
        with np.load(file) as arrays:
            return Scores(file, arrays["counts"], arrays["calibration"], arrays["regions"], float(arrays["image"]))

    return list(map(scores, fitted))


def _score_arrays(case: AnalysedCase, model: Model) -> dict[str, Any]:
    (chest, samples), grades = case.reduced(), case.array("grades").astype(int)
    posteriors = model.posteriors(samples)
    probability = model.features.probability_map(samples, posteriors, chest)
    regions = region_scores(*map(chest.radiograph.like, (probability, case.array("regions"))))
    mapped = samples.values_in(probability)
    counts = [
        np.bincount(grades * LEVELS + probability_levels(values), minlength=GRADE_COUNT * LEVELS)
        for values in (posteriors, mapped)
    ]
    return {
        "counts": np.reshape(counts, (2, GRADE_COUNT, LEVELS)).astype(np.uint32),
        "calibration": calibration_sums(mapped, grades > 0),
        "regions": np.array([region.score for region in regions], float),
        "image": model.scoring.score(posteriors),
        "map": np.rint(255 * probability).astype(np.uint8),
    }
