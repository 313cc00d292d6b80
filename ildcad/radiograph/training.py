"""Fitting a model to outlined radiographs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from ildcad.errors import InputError
from ildcad.learning.fitting import ClassifierSettings, fit_classifier
from ildcad.radiograph.chest import Chest
from ildcad.radiograph.model import Model, Scoring, load_model
from ildcad.radiograph.samples import Features, Samples
from ildcad.radiograph.subtlety import OBVIOUS, UNGRADED
from ildcad.radiograph.texture_features import TextureFeatures
from ildcad.texture.mirroring import nearest_inside


@dataclass(frozen=True)
class TrainingSettings:
    preset: str = "default"
    """``paper``: the 126 texture features. ``default``: the features of the shipped network."""
    classifier: ClassifierSettings = ClassifierSettings()  # noqa: RUF009 (it is frozen)
    max_samples: int = 40_000
    """Neighbouring samples overlap almost wholly, so more only cost time."""

    @property
    def features(self) -> Features:
        return TextureFeatures() if self.preset == "paper" else load_model().features


@dataclass(frozen=True)
class CaseSamples:
    """One radiograph's samples, with their reference standard."""

    patient: str
    features: np.ndarray
    grades: np.ndarray
    """0 for normal, else a key of ``SUBTLETIES``."""
    is_clear: np.ndarray
    """Whether the sample's neighbourhood touches no outline."""
    is_normal_image: bool

    def thinned(self, limit: int) -> "CaseSamples":
        """An even selection of at most ``limit`` samples."""
        kept = np.linspace(0, len(self.grades) - 1, min(limit, len(self.grades))).astype(int)
        return CaseSamples(
            self.patient, self.features[kept], self.grades[kept], self.is_clear[kept], self.is_normal_image
        )


def reference_grades(mask: np.ndarray) -> np.ndarray:
    """Values 0 to 5 are grades. A mask with higher values, such as 0 and 255, is an ungraded outline."""
    highest = mask.max()
    return mask.astype(np.uint8) if highest <= UNGRADED else (mask > highest / 2) * np.uint8(UNGRADED)


def case_samples(
    patient: str, chest: Chest, samples: Samples, reference: sitk.Image | None, radius_mm: float
) -> CaseSamples:
    """Label samples from a reference on the chest's grid. None is a normal image."""
    grades = (
        np.zeros((1, 1), np.uint8) if reference is None else reference_grades(sitk.GetArrayViewFromImage(reference))
    )
    clear = np.ones(len(samples.points), bool)
    if grades.any():
        nearest = np.transpose([samples.values_in(index) for index in nearest_inside(grades > 0)])
        clear = np.linalg.norm((nearest - samples.points) * chest.pixel_mm, axis=1) > radius_mm
    return CaseSamples(patient, samples.features, samples.values_in(grades), clear, not grades.any())


def training_set(cases: Sequence[CaseSamples], settings: TrainingSettings) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Features, labels (1 is abnormal) and patients, chosen by the paper's rule (section III.B).

    Abnormal samples are the obvious ones, and normal samples those clear of every outline. The ``paper`` preset takes
    half of the normal samples from normal images, and as many normal as abnormal ones (section II.B). The default
    keeps the cohort's own proportions, so that its probabilities mean what they say.
    """
    random = np.random.default_rng(settings.classifier.seed)
    owners = np.repeat(np.arange(len(cases)), [len(case.grades) for case in cases])
    is_abnormal = np.concatenate([np.isin(case.grades, (OBVIOUS, UNGRADED)) for case in cases])
    is_clear = np.concatenate([case.is_clear for case in cases])
    in_normal_image = np.array([case.is_normal_image for case in cases])[owners]
    if not is_abnormal.any():
        raise InputError("No obvious or ungraded lesion lies inside the lung fields. Add outlined cases.")
    if not is_clear.any():
        raise InputError("No lung is clear of the outlines. Add normal cases.")

    def some(among: np.ndarray, count: int) -> np.ndarray:
        return random.permutation(np.flatnonzero(among))[:count]

    if settings.preset == "paper":
        abnormal = some(is_abnormal, settings.max_samples // 2)
        scarce, ample = sorted((is_clear & in_normal_image, is_clear & ~in_normal_image), key=np.count_nonzero)
        normal = some(scarce, len(abnormal) // 2)
        chosen = np.concatenate([abnormal, normal, some(ample, len(abnormal) - len(normal))])
    else:
        chosen = some(is_abnormal | is_clear, settings.max_samples)
    chosen.sort()
    firsts = np.searchsorted(owners, np.arange(len(cases)))
    rows = np.split(chosen, np.searchsorted(chosen, firsts[1:]))
    features = np.concatenate(
        [case.features[own - first] for case, own, first in zip(cases, rows, firsts, strict=True)]
    )
    return features, is_abnormal[chosen].astype(int), np.array([case.patient for case in cases])[owners[chosen]]


def fit_model(cases: Sequence[CaseSamples], settings: TrainingSettings, name: str = "", card: str = "") -> Model:
    features, labels, patients = training_set(cases, settings)
    classifier = fit_classifier(features, labels, settings.classifier, patients)
    scoring = Scoring() if settings.preset == "paper" else Scoring(load_model().scoring.share)
    return Model(name, settings.features, classifier, scoring, card)
