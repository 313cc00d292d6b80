"""Leave-one-patient-out validation of the progression strategies (2010, sections IV.A and IV.B)."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ildcad.cohort.runner import HERE, Workers, every_result
from ildcad.errors import InputError
from ildcad.learning.fitting import ClassifierSettings, fit_classifier
from ildcad.progress import Progress, silent
from ildcad.progression.section_features import dissimilarities, histograms
from ildcad.progression.settings import TrainingSettings
from ildcad.progression.training import THRESHOLDS_POINTS, RatedSection, balanced, fit_rule
from ildcad.progression.verdicts import CLASSES, Call


class System(NamedTuple):
    """A strategy with its parameters. For strategy II the classifier is that of the first stage."""

    strategy: str
    classifier: str = ""
    dissimilarity: str = ""


def chosen_systems(settings: TrainingSettings) -> list[System]:
    """Each strategy as training with these settings would make it."""
    second = System("II", settings.change_classifier, settings.dissimilarity)
    return [System("I", settings.classifier), second, System("local")]


@dataclass(frozen=True)
class _Fold:
    sections: list[RatedSection]
    """Without their textures, which ``distances`` stands for."""
    distances: dict[str, np.ndarray]
    is_test: np.ndarray
    systems: Sequence[System]
    settings: TrainingSettings


def leave_one_patient_out(
    rated: Sequence[RatedSection],
    systems: Sequence[System],
    settings: TrainingSettings,
    workers: Workers = HERE,
    progress: Progress = silent,
) -> dict[System, list[Call]]:
    """Each section's call by each system, fitted without its patient.

    The histogram ranges, the balancing, normalisation, PCA and grid search all see the training sections alone. Test
    sections keep their true direction in time.
    """
    patients = np.array([section.patient for section in rated])
    tests = [patients == patient for patient in np.unique(patients)]
    bare = [replace(section, features=replace(section.features, textures=(np.empty(0),) * 2)) for section in rated]
    for is_test in tests:
        _refuse_too_few(_training(bare, is_test, settings))
    measures = sorted({system.dissimilarity for system in systems} - {""})
    folds = (
        _Fold(bare, distances, is_test, systems, settings)
        for is_test, distances in zip(tests, _distances(rated, tests, measures), strict=True)
    )
    results = every_result(_calls, folds, len(tests), workers, progress, "Leaving out patient")
    order = np.concatenate([np.flatnonzero(is_test) for is_test in tests]).argsort()
    pooled = {system: [call for calls in results for call in calls[system]] for system in systems}
    return {system: [calls[index] for index in order] for system, calls in pooled.items()}


def _training(sections: Sequence[RatedSection], is_test: np.ndarray, settings: TrainingSettings) -> list[RatedSection]:
    training = [section for section, is_held_out in zip(sections, is_test, strict=True) if not is_held_out]
    return balanced(training, settings.seed) if settings.is_balanced else training


def _refuse_too_few(training: Sequence[RatedSection]) -> None:
    counts = Counter(section.label for section in training)
    for label, name in enumerate(CLASSES, -1):
        if counts[label] < 2:
            raise InputError(
                f"With one patient left out, training has {counts[label]} sections of the class {name}, and needs two. "
                "Add rated pairs, or test a finished model with --model or --shipped."
            )


def _distances(
    rated: Sequence[RatedSection], tests: Sequence[np.ndarray], measures: Sequence[str]
) -> Iterator[dict[str, np.ndarray]]:
    """Sections x features for each fold. Only the features whose range the test patient had set are computed again."""
    textures = [section.features.textures for section in rated]
    lows, highs = (np.array([extreme(np.vstack(pair), axis=0) for pair in textures]) for extreme in (np.min, np.max))

    def within(ranges: np.ndarray, columns: np.ndarray) -> np.ndarray:
        pairs = ([histograms(texture[:, columns], ranges[:, columns]) for texture in pair] for pair in textures)
        return np.array([[dissimilarities(first, second, each) for each in measures] for first, second in pairs])

    whole = np.array([lows.min(axis=0), highs.max(axis=0)])
    shared = within(whole, np.arange(whole.shape[1]))
    for is_test in tests:
        ranges, distances = np.array([lows[~is_test].min(axis=0), highs[~is_test].max(axis=0)]), shared.copy()
        if measures and (narrowed := np.flatnonzero((ranges != whole).any(axis=0))).size:
            distances[..., narrowed] = within(ranges, narrowed)
        yield {measure: distances[:, number] for number, measure in enumerate(measures)}


def _calls(fold: _Fold, progress: Progress) -> dict[System, list[Call]]:
    settings, is_test = fold.settings, fold.is_test
    training, test = _training(fold.sections, is_test, settings), [fold.sections[n] for n in np.flatnonzero(is_test)]
    labels, patients = np.array([each.label for each in training]), np.array([each.patient for each in training])
    known, unknown = (np.array([each.features.difference for each in group]) for group in (training, test))
    plain, is_changed = ClassifierSettings(settings.classifier, settings.neighbours, seed=settings.seed), labels != 0
    directions = fit_classifier(known[is_changed], labels[is_changed], plain, patients[is_changed]).posteriors(unknown)

    def calls(system: System) -> list[Call]:
        progress(0, "Fitting")
        if system.strategy == "local":
            rule = fit_rule(training, THRESHOLDS_POINTS)
            return [rule.call(section.features.change_points) for section in test]
        chosen = replace(plain, name=system.classifier)
        if system.strategy == "I":
            posteriors = fit_classifier(known, labels, chosen, patients).posteriors(unknown)
            return [Call.of(int(own.argmax()) - 1, own) for own in posteriors]
        distances = fold.distances[system.dissimilarity]  # the same for a pair and its swapped twin
        reduced = replace(chosen, pca_variance=settings.pca_variance)
        changes = fit_classifier(distances[~is_test], is_changed, reduced, patients).posteriors(distances[is_test])
        return list(map(Call.in_two_steps, changes, directions))

    return {system: calls(system) for system in fold.systems}
