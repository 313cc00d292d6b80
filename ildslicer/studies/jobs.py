"""What the worker does for these panels. Each job calls the function behind the matching command."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ildcad.cohort.runner import Workers
from ildcad.progress import Progress

if TYPE_CHECKING:
    import SimpleITK as sitk

    from ildcad.evaluation.study import Item, Study

RADIOGRAPH, PROGRESSION = "radiograph", "progression"


@dataclass(frozen=True)
class Request:
    kind: str
    manifest: Path
    out: Path
    jobs: int = 1
    model: Path | None = None
    ratings: Path | None = None
    preset: str = "paper"
    classifier: str = "lda"


@dataclass(frozen=True)
class Findings:
    rows: list[list[Any]]
    failures: dict[str, str]
    cautions: list[str] = field(default_factory=list)


def train(request: Request, progress: Progress) -> Findings:
    """The file dialog has already asked before replacing a model."""
    manifest, out, workers = request.manifest, request.out, Workers(request.jobs)
    if request.kind == PROGRESSION:
        from ildcad.workflows.train_progression import train_progression

        return Findings([], train_progression(manifest, out, workers=workers, overwrite=True, progress=progress)[1])
    from ildcad.learning.fitting import ClassifierSettings
    from ildcad.radiograph.training import TrainingSettings
    from ildcad.workflows.train_radiograph import train_radiograph

    settings = TrainingSettings(request.preset, ClassifierSettings(request.classifier))
    return Findings([], train_radiograph(manifest, out, settings, request.ratings, workers, None, True, progress)[1])


def evaluate(request: Request, progress: Progress) -> Findings:
    """A row for each rater: its name, and two figures, each with its interval."""
    shared: dict[str, Any] = {"ratings": request.ratings, "model": request.model, "workers": Workers(request.jobs)}
    if request.kind == PROGRESSION:
        from ildcad.workflows.evaluate_progression import evaluate_progression

        result = evaluate_progression(request.manifest, request.out, **shared, progress=progress)
        rows = [
            [name, *((found[key], found[f"{key}_interval"]) for key in ("accuracy", "kappa"))]
            for name, found in result["raters"].items()
        ]
    else:
        from ildcad.workflows.evaluate_radiograph import EvaluationSettings, evaluate_radiograph

        settings = EvaluationSettings(request.preset, (request.classifier, *EvaluationSettings.classifiers))
        result = evaluate_radiograph(request.manifest, request.out, settings, **shared, progress=progress)
        raters = [(name.upper(), result["pixels"][name]["all"], own) for name, own in result["regions"].items()]
        raters += [(name, {"auc": None, "interval": None}, own) for name, own in result["readers"].items()]
        rows = [
            [name, *((area["auc"], area["interval"]) for area in (pixels, regions["all_regions"]["all"]))]
            for name, pixels, regions in raters
        ]
    return Findings(rows, result["failures"], result["cautions"])


def analyse_all(request: Request, progress: Progress) -> Findings:
    """A row for each status, with its count."""
    from collections import Counter

    from ildcad.cohort.folders import FAILED

    workers = Workers(request.jobs)
    if request.kind == PROGRESSION:
        from ildcad.workflows.compare_cohort import compare_cohort

        outcomes = compare_cohort(request.manifest, request.out, request.model, workers=workers, progress=progress)
    else:
        from ildcad.workflows.detect import DetectOptions, detect_files

        options = DetectOptions(request.model) if request.model else None
        outcomes = detect_files([request.manifest], request.out, options, workers, progress=progress)
    counts = [list(item) for item in Counter(outcome.status for outcome in outcomes).items()]
    return Findings(counts, {outcome.case: outcome.reason for outcome in outcomes if outcome.status == FAILED})


def prepare_study(request: Request, seed: int, has_second_read: bool, progress: Progress) -> dict[str, str]:
    """``request.kind`` is the study's. Returns the cases that were left out."""
    from ildcad.workflows.create_study import StudySettings, create_study

    settings = StudySettings(request.kind, seed, has_second_read, request.model)
    return create_study(request.manifest, request.out, settings, Workers(request.jobs), progress=progress)[1]


def full_scans(study: "Study", item: "Item", progress: Progress) -> list["sitk.Image"]:
    from ildcad.workflows.full_scans import read_full_scans

    return read_full_scans(study, item, progress)
