"""Fitting a model to rated pairs of sections."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ildcad.errors import InputError
from ildcad.learning.fitting import ClassifierSettings, fit_classifier
from ildcad.progression.model import ProgressionModel, Strategies, load_model
from ildcad.progression.network import Network
from ildcad.progression.section_features import SectionFeatures, texture_dissimilarities
from ildcad.progression.settings import TrainingSettings
from ildcad.progression.verdicts import CLASSES, STABLE_POINTS, PointsRule

THRESHOLDS_POINTS = STABLE_POINTS * 2 ** np.linspace(-2, 4, 49)
STEEPNESSES = np.geomspace(0.5, 12, 24)


@dataclass(frozen=True)
class RatedSection:
    patient: str
    level: str
    grade: int
    """From -3, massive decrease, to 3, massive increase."""
    features: SectionFeatures

    @property
    def label(self) -> int:
        """The grade grouped to -1, 0 or 1."""
        return int(np.sign(self.grade))

    def swapped(self) -> "RatedSection":
        return replace(self, grade=-self.grade, features=self.features.swapped())


def balanced(rated: Sequence[RatedSection], seed: int = 0) -> list[RatedSection]:
    """Swap random pairs until each grade of change is split evenly between its two directions (2010, section II.B)."""
    rng, result = np.random.default_rng(seed), list(rated)
    grades = np.array([section.grade for section in rated])
    lead = 0  # of progression over regression, so that the odd pairs of the three grades do not all fall one way
    for size in (3, 2, 1):
        excess = int((grades == size).sum() - (grades == -size).sum())
        left_over = 0 if excess % 2 == 0 else -int(np.sign(lead)) or int(np.sign(excess))
        swaps = (excess - left_over) // 2
        for index in rng.choice(np.flatnonzero(grades == np.sign(swaps) * size), abs(swaps), replace=False):
            result[index] = result[index].swapped()
        lead += left_over
    return result


def fit_rule(rated: Sequence[RatedSection], thresholds_points: Sequence[float] | np.ndarray) -> PointsRule:
    """The rule that makes the ratings likeliest. A weak prior keeps a few easy cases from moving it far."""
    points = np.array([section.features.change_points for section in rated])
    columns = np.array([section.label + 1 for section in rated])

    def support(rule: PointsRule) -> float:
        likelihoods = rule.probabilities(points)[np.arange(len(points)), columns]
        return float(np.log(likelihoods + 1e-3).sum() - np.log(rule.threshold_points / STABLE_POINTS) ** 2)

    return max((PointsRule(float(at), float(slope)) for at in thresholds_points for slope in STEEPNESSES), key=support)


def fit_strategies(rated: Sequence[RatedSection], settings: TrainingSettings) -> Strategies:
    labels, patients = np.array([section.label for section in rated]), np.array([section.patient for section in rated])
    textures = [texture for section in rated for texture in section.features.textures]
    ranges = np.array([np.min([t.min(axis=0) for t in textures], 0), np.max([t.max(axis=0) for t in textures], 0)])
    differences = np.array([section.features.difference for section in rated])
    distances = np.array([texture_dissimilarities(each.features, ranges, settings.dissimilarity) for each in rated])
    plain = ClassifierSettings(settings.classifier, settings.neighbours, seed=settings.seed)
    reduced = replace(plain, name=settings.change_classifier, pca_variance=settings.pca_variance)
    is_changed = labels != 0
    return Strategies(
        fit_classifier(differences, labels, plain, patients),
        fit_classifier(distances, is_changed, reduced, patients),
        fit_classifier(differences[is_changed], labels[is_changed], plain, patients[is_changed]),
        ranges,
    )


def fit_model(
    rated: Sequence[RatedSection],
    settings: TrainingSettings | None = None,
    networks: Mapping[str, Network] | None = None,
) -> ProgressionModel:
    """Fit strategies I and II, and the threshold of the local strategy.

    Ratings do not say where a section changed, so the ``networks`` of the maps are kept: by default, the shipped ones.
    """
    settings = settings or TrainingSettings()
    rated = balanced(rated, settings.seed) if settings.is_balanced else rated
    counts = Counter(section.label for section in rated)
    if min(counts[label] for label in (-1, 0, 1)) < 2:
        found = ", ".join(f"{counts[label]} {name}" for label, name in enumerate(CLASSES, -1))
        raise InputError(f"Training needs at least two sections of each class, and has {found}. Add rated pairs.")
    patients = len({section.patient for section in rated})
    trained_on = f"{len(rated)} rated section pairs of {patients} patients, and its maps on simulated change"
    rule, strategies = fit_rule(rated, THRESHOLDS_POINTS), fit_strategies(rated, settings)
    return ProgressionModel(networks or load_model().networks, rule, strategies, settings, trained_on)
