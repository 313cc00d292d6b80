"""Held-out figures for the default model beside the ``paper`` preset, on real radiographs only."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import joblib
import numpy as np
import SimpleITK as sitk
from scipy.special import expit, logit
from scipy.stats import spearmanr
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from ildcad.io.radiographs import read_radiograph
from ildcad.radiograph.chest import Chest, find_chest
from ildcad.radiograph.model import Model
from ildcad.radiograph.regions import divide_lungs
from ildcad.radiograph.samples import Samples
from ildcad.radiograph.texture_features import TextureFeatures
from ildcad.radiograph.training import TrainingSettings, case_samples, fit_model
from ildcad.report.overlay import THRESHOLD
from training.radiograph.catalogue import Entry
from training.radiograph.disease_samples import Crop

EVERY = np.s_[::8, ::8]
SENSITIVITY = 0.8


@dataclass(frozen=True)
class HeldOut:
    """One image's score, and a grid of its lung pixels."""

    entry: Entry
    score: float
    probability: np.ndarray
    is_abnormal: np.ndarray
    is_perihilar: np.ndarray

    @property
    def is_matched_normal(self) -> bool:
        return self.entry.curated and self.entry.findings == {"No Finding"} and not self.entry.is_outlined


def chest_of(entry: Entry) -> Chest:
    return find_chest(read_radiograph(entry.path, entry.spacing_mm))


def held_out(entry: Entry, chest: Chest, model: Model, samples: Samples) -> HeldOut:
    posteriors = model.posteriors(samples)
    inside, regions = chest.labels[EVERY] > 0, sitk.GetArrayFromImage(divide_lungs(chest))
    layers = model.features.probability_map(samples, posteriors, chest), entry.outlines(regions.shape), regions % 4 == 0
    return HeldOut(entry, model.scoring.score(posteriors), *(layer[EVERY][inside] for layer in layers))


def cross_validate(
    folds: list[list[Crop]], models: list[Model], work: Path
) -> tuple[list[HeldOut], list[HeldOut], Model]:
    """Each fold's results under its own default model and under the paper's LDA, and that LDA fitted to all."""
    settings, texture = TrainingSettings("paper"), TextureFeatures()
    texture_of = joblib.Memory(work / "texture", verbose=0).cache(texture_samples)
    chests = {c.entry.name: chest_of(c.entry) for fold in folds for c in fold}
    compared = [[c.entry for c in fold if c.entry.curated or c.entry.is_outlined] for fold in folds]
    cases = {}
    for entry in (e for fold in compared for e in fold if e.is_outlined or e.findings == {"No Finding"}):
        chest = chests[entry.name]
        reference = chest.radiograph.like(entry.outlines(chest.labels.shape))
        cases[entry.name] = case_samples(
            entry.patient, chest, texture_of(entry.path, entry.spacing_mm), reference, texture.radius_mm
        )

    results, paper_results = [], []
    for fold, model, entries in zip(folds, models, compared, strict=True):
        for entry in (source.entry for source in fold):
            results.append(held_out(entry, chests[entry.name], model, model.features.samples(chests[entry.name])))
        paper = fit_model([case for name, case in cases.items() if name not in {e.name for e in entries}], settings)
        paper_results += [held_out(e, chests[e.name], paper, texture_of(e.path, e.spacing_mm)) for e in entries]
    return results, paper_results, fit_model(list(cases.values()), settings)


def texture_samples(path: Path, spacing_mm: tuple[float, float] | None) -> Samples:
    return TextureFeatures().samples(find_chest(read_radiograph(path, spacing_mm)))


def _platt(probability: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    fit = LogisticRegression(C=1e4).fit(logit(np.clip(probability, 1e-6, 1 - 1e-6))[:, None], truth)
    return float(fit.coef_[0, 0]), float(fit.intercept_[0])


def _pixels(results: list[HeldOut]) -> tuple[np.ndarray, ...]:
    return tuple(
        np.concatenate([getattr(r, name) for r in results]) for name in ("is_abnormal", "probability", "is_perihilar")
    )


def _with_reference(results: list[HeldOut]) -> list[HeldOut]:
    return [result for result in results if result.entry.is_outlined or result.is_matched_normal]


def calibrated(model: Model, results: list[HeldOut]) -> tuple[Model, list[HeldOut]]:
    """Platt scaling of pixels and of image scores, fitted to the held-out results. It changes no ranking."""
    truth, probability, _ = _pixels(_with_reference(results))
    slope, intercept = _platt(probability, truth)
    arrays = dict(model.classifier.arrays)
    arrays |= {"weights": slope * arrays["weights"], "bias": slope * arrays["bias"] + [0, intercept]}

    def scaled(values: np.ndarray | float) -> np.ndarray:
        return expit(slope * logit(values) + intercept)

    matched = [result for result in results if result.entry.curated]
    scoring = _platt(scaled(np.array([r.score for r in matched])), np.array([not r.is_matched_normal for r in matched]))
    model = replace(model, classifier=replace(model.classifier, arrays=arrays))
    model = replace(model, scoring=replace(model.scoring, slope=scoring[0], intercept=scoring[1]))
    return model, [replace(result, probability=scaled(result.probability)) for result in results]


def _interval(results: list[HeldOut], measure: Callable[[list[HeldOut]], float], draws: int) -> str:
    """The figure, with a 95% bootstrap interval over patients."""
    random, patients = np.random.default_rng(0), sorted({result.entry.patient for result in results})
    groups = [[result for result in results if result.entry.patient == patient] for patient in patients]
    drawn = [
        measure([r for i in random.integers(len(groups), size=len(groups)) for r in groups[i]]) for _ in range(draws)
    ]
    return f"{measure(results):.3f} ({np.quantile(drawn, 0.025):.2f} to {np.quantile(drawn, 0.975):.2f})"


def _pixel_auc(results: list[HeldOut]) -> float:
    return float(roc_auc_score(*_pixels(results)[:2]))


def _image_auc(results: list[HeldOut]) -> float:
    return float(
        roc_auc_score([not result.is_matched_normal for result in results], [result.score for result in results])
    )


def _is_fibrosis(entry: Entry) -> bool:
    """The matched set's label: outlined as fibrosis, or reported so and not outlined."""
    outlined = any(mask.parent.name == "fibrosis" for mask in entry.outline_masks)
    return entry.curated and (outlined or ("Fibrosis" in entry.findings and not entry.is_outlined))


def _column(results: list[HeldOut]) -> dict[str, str]:
    outlined, known = [result for result in results if result.is_abnormal.any()], _with_reference(results)
    normal = [result for result in results if result.is_matched_normal]
    fibrosis = [result for result in results if _is_fibrosis(result.entry)]
    truth, probability, is_perihilar = _pixels(known)
    false_alarms = probability[is_perihilar & ~truth] >= np.quantile(probability[truth], 1 - SENSITIVITY)
    coloured = np.median([np.mean(result.probability >= THRESHOLD) for result in normal])
    return {
        f"Pixel AUC within the {len(outlined)} images with a lesion outlined in the lung fields": _interval(
            outlined, _pixel_auc, 100
        ),
        f"Pixel AUC, adding {len(known) - len(outlined)} images without one": _interval(known, _pixel_auc, 100),
        f"Image AUC, {len(fibrosis)} Fibrosis against {len(normal)} matched No Finding": _interval(
            fibrosis + normal, _image_auc, 1000
        ),
        f"Normal perihilar pixels marked, at {SENSITIVITY:.0%} sensitivity": f"{false_alarms.mean():.1%}",
        "Lung coloured in the median No Finding image": f"{coloured:.1%}",
    }


def figures(results: list[HeldOut], paper_results: list[HeldOut]) -> str:
    """Markdown: the two models side by side, then the default model's checks on bias."""
    default, paper = _column(results), _column(paper_results)
    lines = ["| Held out by patient (95% interval) | `default` | `paper`, LDA |", "|---|---|---|"]
    lines += [f"| {name} | {default[name]} | {paper[name]} |" for name in default]
    clear = [
        result
        for result in results
        if result.entry.findings <= {"No Finding", "normal"} and not result.entry.is_outlined
    ]
    adults = [result for result in clear if result.entry.source == "nih"]
    is_ap, is_child = [r.entry.view == "AP" for r in adults], [r.entry.source != "nih" for r in clear]
    scores = [result.score for result in adults]
    view, source = roc_auc_score(is_ap, scores), roc_auc_score(is_child, [result.score for result in clear])
    lines += [
        "",
        "| `default` score among held-out normal images | Found | Without bias |",
        "|---|---|---|",
        f"| AUC for {sum(is_ap)} AP against {len(is_ap) - sum(is_ap)} PA views | {view:.2f} | 0.5 |",
        f"| AUC for {sum(is_child)} Kermany against {len(adults)} NIH images | {source:.2f} | 0.5 |",
        f"| Rank correlation with age | {spearmanr([r.entry.age for r in adults], scores).statistic:.2f} | 0 |",
    ]
    return "\n".join(lines)
