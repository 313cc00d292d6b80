"""The 2007 paper's study on a site's own radiographs."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import ildcad
from ildcad.cohort.cache import cache_folder
from ildcad.cohort.runner import HERE, Workers, explaining_failures
from ildcad.errors import InputError
from ildcad.evaluation.cross_validation import Fitted, assign_folds, fit_folds, score_cases
from ildcad.evaluation.folds import NOT_CROSS_VALIDATED
from ildcad.evaluation.radiograph_cases import AnalysedCase, FeatureChoice, analyse_cases
from ildcad.evaluation.radiograph_study import RadiographStudy
from ildcad.evaluation.region_ratings import read_region_ratings
from ildcad.io.output import refuse_existing, result_folder, write_json
from ildcad.io.radiograph_manifest import read_radiograph_manifest
from ildcad.learning.fitting import ClassifierSettings
from ildcad.progress import Progress, part, silent
from ildcad.radiograph.model import load_model
from ildcad.radiograph.network_features import NetworkFeatures
from ildcad.radiograph.training import TrainingSettings

FEW_PATIENTS = 20


@dataclass(frozen=True)
class EvaluationSettings:
    """The defaults are the paper's."""

    preset: str = "paper"
    classifiers: tuple[str, ...] = ("lda", "qda", "knn", "svm")
    """The first is the CAD that readers are compared with."""
    folds: int = 4
    seed: int = 0


def evaluate_radiograph(
    manifest: Path,
    out: Path,
    settings: EvaluationSettings | None = None,
    ratings: Path | None = None,
    model: Path | None = None,
    workers: Workers = HERE,
    cache: Path | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Cross-validate, or test a finished ``model``. Writes the report, and returns ``result.json``."""
    settings = settings or EvaluationSettings()
    refuse_existing(out, overwrite)
    listed = read_radiograph_manifest(manifest)
    if not any(case.lesion_masks for case in listed):
        raise InputError(f"{manifest.name} names no outlines. Add a `lesion_mask` column.")
    grades = read_region_ratings(ratings, [case.name for case in listed]) if ratings else {}
    choice, cache = FeatureChoice(settings.preset, model and model.absolute()), cache_folder(cache, out)
    is_network = isinstance(choice.load(), NetworkFeatures)
    cases, failures = analyse_cases(listed, choice, cache, workers, part(progress, 0, 0.45))
    with explaining_failures(failures):
        if not any(case.sample_counts[1:].any() for case in cases):
            raise InputError("No case has an outline inside its lung fields. Check the masks.")
        if model:
            folds, fitted = [0] * len(cases), [[Fitted(load_model(model).classifier.name, choice)]]
        else:
            folds = assign_folds(cases, settings.folds, settings.seed)
            training = TrainingSettings(settings.preset, ClassifierSettings(seed=settings.seed))
            names = list(dict.fromkeys(settings.classifiers))
            fitted = fit_folds(cases, folds, names, training, cache, workers, part(progress, 0.45, 0.65))
    scores = score_cases(cases, [fitted[fold] for fold in folds], cache, workers, part(progress, 0.65, 0.92))

    progress(0.92, "Resampling patients")
    study = RadiographStudy(cases, scores, grades, settings.seed)
    result = {
        "format": 1,
        "version": ildcad.__version__,
        "settings": {"model": load_model(model).name, "seed": settings.seed} if model else asdict(settings),
        "cohort": _counts(cases),
        **study.summary(),
        "failures": failures,
        "cautions": _cautions(study, is_network, is_tested=bool(model)),
    }
    progress(0.96, "Writing the report")
    from ildcad.report.radiograph_study import write_radiograph_study

    with result_folder(out) as folder:
        write_radiograph_study(study, None if model else folds, result, folder)
        write_json(result, folder / "result.json")
    return result


def _counts(cases: Sequence[AnalysedCase]) -> dict[str, int]:
    return {
        "images": len(cases),
        "patients": len({case.patient for case in cases}),
        "outlined": sum(case.is_abnormal and case.has_reference for case in cases),
        "normal": sum(not case.is_abnormal for case in cases),
        "abnormal_without_outline": sum(not case.has_reference for case in cases),
        "from_cache": sum(case.was_cached for case in cases),
    }


def _cautions(study: RadiographStudy, is_network: bool, is_tested: bool) -> list[str]:
    cautions = []
    if is_tested:
        cautions.append(NOT_CROSS_VALIDATED)
    if is_network:
        cautions.append(
            "The shipped network that gives the features has learnt from public NIH ChestX-ray14 images. "
            "Figures on those images are not held out."
        )
    if len({study.cases[number].patient for number in study.referenced}) < FEW_PATIENTS:
        cautions.append(f"With fewer than {FEW_PATIENTS} patients, bootstrap intervals tend to be too narrow.")
    for name, grades in study.reader_grades.items():
        if (count := int((grades >= 1).any(axis=1).sum())) < len(grades):
            cautions.append(f"{name} graded {count} of {len(grades)} radiographs, and is compared on those.")
    return cautions
