"""Nothing that is fitted sees its test cases, in either paper's validation."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from ildcad.cohort.runner import HERE
from ildcad.errors import InputError
from ildcad.evaluation.cross_validation import assign_folds, fit_folds
from ildcad.evaluation.leave_one_out import System, chosen_systems, leave_one_patient_out
from ildcad.evaluation.radiograph_cases import AnalysedCase
from ildcad.learning.fitting import ClassifierSettings
from ildcad.progress import silent
from ildcad.progression.section_features import SectionFeatures
from ildcad.progression.settings import TrainingSettings
from ildcad.progression.training import RatedSection, fit_model
from ildcad.radiograph import training

CLASSIFIERS = ("lda", "qda", "knn", "svm")
SETTINGS = training.TrainingSettings("paper", ClassifierSettings(svm_samples=150))


def radiographs(folder, labels, signal):
    """Two images a patient. Features tell patients apart far better than classes, so any leak would show."""
    random, cases = np.random.default_rng(0), []
    folder.mkdir()
    for patient, (label, disease) in enumerate(zip(labels, signal, strict=True)):
        centre = random.normal(size=12) + 1.2 * disease
        for image in "ab":
            file, grades = folder / f"{folder.name}-{patient}{image}.npz", np.full(30, label)
            np.savez(file, features=random.normal(centre, 0.1, (30, 12)), grades=grades, is_clear=grades == 0)
            counts = np.bincount(grades, minlength=6)
            cases.append(AnalysedCase(file.stem, str(patient), file, True, counts, np.zeros(8), bool(label), (), False))
    return cases


def areas(cases, cache):
    folds = assign_folds(cases, 4, 0)
    fitted = fit_folds(cases, folds, CLASSIFIERS, SETTINGS, cache, HERE, silent)
    classifiers = [[each.load().classifier for each in own] for own in fitted]
    scores = [
        [classifier.posteriors(case.array("features"))[:, 1].mean() for classifier in classifiers[fold]]
        for case, fold in zip(cases, folds, strict=True)
    ]
    return np.array([roc_auc_score([case.is_abnormal for case in cases], own) for own in np.transpose(scores)])


def test_shuffled_labels_give_chance_on_radiographs(tmp_path):
    truth = np.arange(80) % 2
    assert (areas(radiographs(tmp_path / "true", truth, truth), tmp_path) > 0.85).all()
    shuffled = radiographs(tmp_path / "shuffled", np.random.default_rng(0).permutation(truth), truth)
    assert areas(shuffled, tmp_path) == pytest.approx([0.5] * 4, abs=0.16)


def test_a_folds_classifier_is_the_same_whatever_its_test_cases_hold(tmp_path):
    cases = radiographs(tmp_path / "cases", np.arange(16) % 2, np.arange(16) % 2)
    folds = assign_folds(cases, 4, 0)
    before = fit_folds(cases, folds, ["lda"], SETTINGS, tmp_path / "before", HERE, silent)
    for case in (case for case, fold in zip(cases, folds, strict=True) if fold == 0):
        np.savez(case.file, **dict(np.load(case.file)) | {"features": 50 * case.array("features")})
    after = fit_folds(cases, folds, ["lda"], SETTINGS, tmp_path / "after", HERE, silent)
    weights = [[own[0].load().classifier.arrays["weights"] for own in fitted] for fitted in (before, after)]
    assert [np.array_equal(*pair) for pair in zip(*weights, strict=True)] == [True, False, False, False]


def sections(patients):
    """Three alike sections a patient."""
    random, rated = np.random.default_rng(0), []
    for patient in range(patients):
        label = patient % 3 - 1
        difference, shift = random.normal(3 * label, 1, 4), random.normal(1.5 * abs(label), 0.3, 6)
        for level in ("upper", "middle", "lower"):
            textures = (random.normal(size=(200, 6)), random.normal(shift, size=(200, 6)))
            features = SectionFeatures(random.normal(difference, 0.05), textures, 8 * label + random.normal())
            rated.append(RatedSection(f"p{patient}", level, label * (1 + patient % 2), features))
    return rated


def test_each_patient_is_called_as_by_a_model_trained_without_them():
    rated, settings = sections(12), TrainingSettings(change_classifier="lda", dissimilarity="jeffrey")
    outlier = rated[4].features  # it would stretch every histogram's range if it were seen
    rated[4] = replace(rated[4], features=replace(outlier, textures=(outlier.textures[0], 30 * outlier.textures[1])))
    rated = [rated[index] for index in np.random.default_rng(0).permutation(len(rated))]
    calls = leave_one_patient_out(rated, chosen_systems(settings), settings)
    for patient in ("p1", "p5", "p9"):
        model = fit_model([section for section in rated if section.patient != patient], settings)
        for system, own in calls.items():
            for section, call in zip(rated, own, strict=True):
                if section.patient == patient:
                    expected = model.call(section.features, system.strategy)
                    assert call.verdict == expected.verdict
                    assert call.probabilities == pytest.approx(expected.probabilities)


def test_shuffled_labels_give_chance_on_sections():
    rated, systems = sections(45), [System("I", "lda"), System("I", "knn"), System("II", "knn", "l1")]

    def accuracies(rated):
        calls = leave_one_patient_out(rated, systems, TrainingSettings(neighbours=3))
        return [np.mean([a.label == b.label for a, b in zip(own, rated, strict=True)]) for own in calls.values()]

    assert min(accuracies(rated)) > 0.9
    grades = np.random.default_rng(0).permutation([section.grade for section in rated[::3]]).repeat(3)
    shuffled = [replace(section, grade=int(grade)) for section, grade in zip(rated, grades, strict=True)]
    assert accuracies(shuffled) == pytest.approx([1 / 3] * 3, abs=0.17)


def test_too_few_patients_of_a_class_are_refused():
    with pytest.raises(InputError, match="0 sections of the class stable"):
        leave_one_patient_out(sections(4), [System("I", "lda")], TrainingSettings())
