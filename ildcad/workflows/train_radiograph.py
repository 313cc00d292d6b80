"""Training a radiograph model on a site's own cases."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

import ildcad
from ildcad.cohort.cache import cache_folder
from ildcad.cohort.runner import HERE, Workers, explaining_failures
from ildcad.errors import InputError
from ildcad.evaluation.radiograph_cases import SAMPLES_HELD, AnalysedCase, FeatureChoice, analyse_cases
from ildcad.evaluation.region_ratings import read_region_ratings
from ildcad.evaluation.study import FIRST
from ildcad.io.images import stem
from ildcad.io.output import refuse_existing
from ildcad.io.radiograph_manifest import read_radiograph_manifest
from ildcad.progress import Progress, part, silent
from ildcad.radiograph.model import Model, save_model
from ildcad.radiograph.subtlety import UNGRADED
from ildcad.radiograph.training import CaseSamples, TrainingSettings, fit_model

SURELY_NORMAL, SURELY_ABNORMAL = 2, 4  # the readers' grades that label a region


def train_radiograph(
    manifest: Path,
    out: Path,
    settings: TrainingSettings,
    ratings: Path | None = None,
    workers: Workers = HERE,
    cache: Path | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> tuple[Model, dict[str, str]]:
    """The model, and the cause for each case that could not be used.

    A reader study's ``ratings`` label the regions of the cases that have no outline.
    """
    refuse_existing(out, overwrite)
    listed = read_radiograph_manifest(manifest)
    graded = _median_grades(ratings, [case.name for case in listed]) if ratings else {}
    usable = [case for case in listed if case.has_reference or case.name in graded]
    if not graded and not any(case.lesion_masks for case in usable):
        raise InputError(f"{manifest.name} names no outlines. Add a `lesion_mask` column, or give readers' --ratings.")
    choice, cache = FeatureChoice(settings.preset), cache_folder(cache, out)
    cases, failures = analyse_cases(usable, choice, cache, workers, part(progress, 0, 0.95))

    progress(0.95, "Fitting the classifier")
    drawn = {case.name for case in listed if case.lesion_masks}
    by_readers = {case.name for case in cases if case.name in graded and case.name not in drawn}
    cases = [case for case in cases if case.has_reference or case.name in by_readers]
    samples = [
        (_rated_samples(case, graded[case.name]) if case.name in by_readers else case.training_samples()).thinned(
            SAMPLES_HELD // len(cases)
        )
        for case in cases
    ]
    with explaining_failures(failures):
        if not samples:
            raise InputError("No case has an outline or is normal. Check the masks and the `label` column.")
        model = fit_model(samples, settings, stem(out))
    model = replace(model, card=_card(model, cases, by_readers, len(listed), len(failures), settings))
    save_model(model, out)
    return model, failures


def _median_grades(ratings: Path, cases: Sequence[str]) -> dict[str, np.ndarray]:
    """Of first reads: a read with CAD would teach the model its own opinion."""
    reads = [grades for (_, read), grades in read_region_ratings(ratings, cases).items() if read == FIRST]
    given = {case: [grades[case] for grades in reads if case in grades] for case in cases}
    return {case: np.ma.median(np.ma.masked_invalid(own), axis=0).filled(np.nan) for case, own in given.items() if own}


def _rated_samples(case: AnalysedCase, region_grades: np.ndarray) -> CaseSamples:
    grades = np.append(np.nan, region_grades)[case.array("sample_regions")]
    is_abnormal = grades >= SURELY_ABNORMAL
    return CaseSamples(
        case.patient, case.array("features"), is_abnormal * UNGRADED, grades <= SURELY_NORMAL, not is_abnormal.any()
    )


def _card(
    model: Model,
    cases: Sequence[AnalysedCase],
    by_readers: set[str],
    listed: int,
    failed: int,
    settings: TrainingSettings,
) -> str:
    outlined = sum(case.is_abnormal for case in cases if case.name not in by_readers)
    used = {
        "outlined": outlined,
        "graded by region": len(by_readers),
        "normal": len(cases) - outlined - len(by_readers),
    }
    unused = {"labelled abnormal but not outlined": listed - failed - len(cases), "could not be analysed": failed}
    features = "the 126 features of the 2007 paper" if settings.preset == "paper" else "the shipped network's features"

    def counted(counts: dict[str, int]) -> str:
        return ", ".join(f"{count} {kind}" for kind, count in counts.items() if count) or "none"

    return (
        f"# {model.name}\n\n"
        f"Classifier `{settings.classifier.name}` on {features}, fitted with ildcad {ildcad.__version__}.\n\n"
        f"Trained on {len(cases)} radiographs of {len({case.patient for case in cases})} patients: {counted(used)}. "
        f"Left out: {counted(unused)}.\n\n"
        "Training measures no accuracy: use `ildcad evaluate radiograph` on the same manifest.\n"
    )
